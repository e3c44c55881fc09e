#include "runtime/serialized/exported_file.h"

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/crc/crc32c.h"
#include "files/container.h"
#include "files/file.h"
#include "files/input_file.h"
#include "files/json.h"
#include "files/output_file.h"
#include "ir/dtype.h"
#include "runtime/devices.h"

namespace tenuto::runtime {
namespace {

// Where the header names the Target of its code.
constexpr const char* kTargetKey = "isa";

using files::Refuse;
using nlohmann::json;

constexpr files::Format kFormat = {"tenuto.function", 2};
// The header has one for each input, dimension, output and weight.
constexpr int64_t kMaxStructures = 1 << 19;

const json::array_t& List(const json& object, const char* key) {
  return object.at(key).get_ref<const json::array_t&>();
}

ScalarType DtypeOf(const json& object) {
  const auto name = object.at("dtype").get<std::string>();
  const auto found = ir::FindDType(&ir::DTypeInfo::name, name);
  if (!found) Refuse("there is no dtype ", name);
  return *found;
}

InputType ReadInput(const json& fields) {
  InputType input = {fields.at("name"), DtypeOf(fields)};
  for (const json& dim : List(fields, "dims")) {
    input.dims.push_back(Dim(dim.at("name").get<std::string>())
                             .between(dim.at("min"), dim.at("max"))
                             .such_as(dim.at("example")));
  }
  return input;
}

json WrittenInput(const InputType& input) {
  json dims = json::array();
  for (const Dim& dim : input.dims) {
    dims.push_back(
        {{"name", dim.name}, {"min", dim.min}, {"max", dim.max}, {"example", dim.example}});
  }
  return {{"name", input.name}, {"dtype", ir::Name(input.dtype)}, {"dims", dims}};
}

ExportedFile::Source ReadSource(const json& fields, const ExportedFile& contents) {
  if (fields.contains("input")) {
    if (fields["input"].get<uint64_t>() >= contents.inputs.size() + contents.random_keys) {
      Refuse("an input is unknown");
    }
    return {fields["input"]};
  }
  const std::string_view payload(reinterpret_cast<const char*>(contents.payload->HostView()),
                                 contents.payload->size());
  const uint64_t offset = fields.at("offset"), bytes = fields.at("bytes");
  if (offset % files::kPayloadAlignment != 0 || offset > payload.size() ||
      bytes > payload.size() - offset) {
    Refuse("a weight lies outside the file");
  }
  return {-1, payload.substr(offset, bytes)};
}

}  // namespace

ExportedFile ReadExportedFile(const std::filesystem::path& path, FileAccess access) {
  const files::InputFile file(path);
  const auto [text, offset, bytes] = OpenContainer(kFormat, file);
  const json header = files::ParseWholeJson(text, kMaxStructures);
  ExportedFile contents = {.ir = header.at("ir")};
  const auto read = [&](std::span<std::byte> memory) { ReadInParallel(file, offset, memory); };
  contents.payload = access == FileAccess::kMap ? MappedBuffer(file.Map(), offset, bytes)
                                                : Filled(Host(), static_cast<int64_t>(bytes), read);
  if (header.contains("weights_checksum") &&
      header["weights_checksum"] != Checksum(*contents.payload)) {
    Refuse("the weights are damaged");
  }
  file.RequireUnchanged();
  contents.random_keys = header.value("random_keys", int64_t{0});
  if (contents.random_keys < 0 || contents.random_keys > kMaxStructures)
    Refuse("it has too many random ops");
  std::set<std::string> names;
  for (const json& input : List(header, "inputs")) {
    for (const Dim& dim : contents.inputs.emplace_back(ReadInput(input)).dims)
      names.insert(dim.name);
  }
  for (const json& output : List(header, "outputs")) {
    contents.outputs.push_back({DtypeOf(output), output.at("rank")});
  }
  for (const json& slot : List(header, "slots")) {
    if (slot.is_string() && !names.contains(slot)) Refuse("the size ", slot.dump(), " is unknown");
    contents.slots.push_back(slot.is_string() ? ExportedFile::Slot{slot, 0}
                                              : ExportedFile::Slot{"", slot});
  }
  for (const json& source : List(header, "sources")) {
    contents.sources.push_back(ReadSource(source, contents));
  }
  const json& code = header.at("code");
  contents.code = {code.at("version"), code.at(kTargetKey), code.at("binding"), code.at("program")};
  return contents;
}

void WriteExportedFile(const std::filesystem::path& path, const ExportedFile& contents) {
  const auto& [version, target, binding, program] = contents.code;
  json header = {
      {"ir", contents.ir},
      {"code",
       {{"version", version}, {kTargetKey, target}, {"binding", binding}, {"program", program}}}};
  for (const char* list : {"inputs", "outputs", "slots", "sources"}) header[list] = json::array();
  for (const InputType& input : contents.inputs) header["inputs"].push_back(WrittenInput(input));
  for (const auto& [dtype, rank] : contents.outputs) {
    header["outputs"].push_back({{"dtype", ir::Name(dtype)}, {"rank", rank}});
  }
  for (const auto& [name, value] : contents.slots) {
    header["slots"].push_back(name.empty() ? json(value) : json(name));
  }
  static constexpr char kZeros[files::kPayloadAlignment] = {};
  std::vector<std::string_view> parts(1);
  uint64_t offset = 0;
  for (const auto& [input, weight] : contents.sources) {
    header["sources"].push_back(input >= 0 ? json{{"input", input}}
                                           : json{{"offset", offset}, {"bytes", weight.size()}});
    offset += parts.emplace_back(weight).size();
    offset += parts.emplace_back(kZeros, -offset % files::kPayloadAlignment).size();
  }
  absl::crc32c_t checksum{0};
  for (const std::string_view part : parts) checksum = absl::ExtendCrc32c(checksum, part);
  if (contents.random_keys > 0) header["random_keys"] = contents.random_keys;
  header["weights_checksum"] = static_cast<uint32_t>(checksum);
  const std::string preamble = ContainerPreamble(kFormat, header.dump(), offset);
  parts[0] = preamble;
  files::WriteAtomically(path, parts);
}

}  // namespace tenuto::runtime
