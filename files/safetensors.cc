#include "files/safetensors.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "files/file.h"
#include "ir/dtype.h"
#include "nlohmann/json.hpp"

namespace tenuto::files {
namespace {

using nlohmann::json;

// In the order of ScalarType.
constexpr std::string_view kTypeNames[] = {"BOOL", "U8",  "I8",   "I16", "I32",
                                           "I64",  "F16", "BF16", "F32", "F64"};
constexpr std::string_view kMetadata = "__metadata__";
// The format's own limit.
constexpr uint64_t kMaxHeaderBytes = 100'000'000;
constexpr int kMaxNesting = 64;

json ParseObject(std::string_view text) {
  // This pass keeps nothing, so text that only nests takes no memory.
  std::vector<std::set<std::string>> keys(kMaxNesting + 2);  // of the open objects
  const auto check = [&](int depth, json::parse_event_t event, const json& key) {
    if (depth > kMaxNesting) Refuse("the JSON nests more than ", kMaxNesting, " deep");
    if (event == json::parse_event_t::object_start) keys[depth + 1].clear();
    if (event == json::parse_event_t::key && !keys[depth].insert(key).second) {
      Refuse("the key ", key.dump(), " appears twice");
    }
    return false;
  };
  try {
    std::ignore = json::parse(text, check);
    json object = json::parse(text);
    if (!object.is_object()) Refuse("expected a JSON object, found ", object.type_name());
    return object;
  } catch (const json::exception& error) {
    Refuse("not valid JSON: ", error.what());
  }
}

uint64_t Count(const json& number) {
  if (!number.is_number_unsigned()) Refuse("a size or an offset is not a natural number");
  return number.get<uint64_t>();
}

struct Entry {
  StoredArray array;
  uint64_t begin, end;
};

Entry ReadEntry(const json& fields) {
  const auto type = fields.at("dtype").get<std::string>();
  const auto* found = std::ranges::find(kTypeNames, type);
  if (found == std::end(kTypeNames)) Refuse("Tenuto has no dtype ", type);
  const json& offsets = fields.at("data_offsets");
  Entry entry = {{static_cast<ScalarType>(found - std::begin(kTypeNames))},
                 Count(offsets.at(0)),
                 Count(offsets.at(1))};
  for (const json& size : fields.at("shape").get_ref<const json::array_t&>()) {
    entry.array.sizes.push_back(static_cast<int64_t>(Count(size)));
  }
  const uint64_t bytes = ByteCount(entry.array.dtype, entry.array.sizes);
  if (entry.end < entry.begin || entry.end - entry.begin != bytes) {
    Refuse("its shape needs ", bytes, " bytes, but it claims bytes ", entry.begin, " to ",
           entry.end);
  }
  return entry;
}

}  // namespace

NamedArrays ParseSafetensors(std::string_view file) {
  uint64_t header_bytes = 0;
  if (file.size() < sizeof header_bytes) Refuse("the file is cut off before its header");
  std::memcpy(&header_bytes, file.data(), sizeof header_bytes);
  if (header_bytes > kMaxHeaderBytes) {
    Refuse(file.starts_with("version ")
               ? "this is a Git LFS pointer; `git lfs pull` fetches the weights"
               : "this is not a safetensors file");
  }
  file.remove_prefix(sizeof header_bytes);
  if (header_bytes > file.size()) Refuse("the file is cut off inside its header");
  const json header = ParseObject(file.substr(0, header_bytes));
  const std::string_view data = file.substr(header_bytes);

  NamedArrays arrays;
  std::vector<std::tuple<uint64_t, uint64_t, std::string>> ranges;
  for (const auto& [name, fields] : header.items()) {
    if (name == kMetadata) continue;
    const Entry entry = Naming("the tensor " + name, [&] { return ReadEntry(fields); });
    arrays[name] = entry.array;
    ranges.emplace_back(entry.begin, entry.end, name);
  }
  std::ranges::sort(ranges);
  uint64_t covered = 0;
  for (const auto& [begin, end, name] : ranges) {
    if (begin != covered) {
      Refuse(name, " claims bytes ", begin, " to ", end, ", but the tensors before it end at ",
             covered);
    }
    covered = end;
    if (end <= data.size()) arrays[name].bytes = data.substr(begin, end - begin);
  }
  if (covered > data.size()) {
    Refuse("the file is cut off: it has ", data.size(), " of the ", covered,
           " bytes that its header claims");
  }
  if (covered < data.size()) {
    Refuse("the last ", data.size() - covered, " bytes belong to no tensor");
  }
  return arrays;
}

SafetensorsParts LayOutSafetensors(const NamedArrays& arrays, const TextMap& metadata) {
  // With the widest elements first, every tensor is aligned.
  std::vector<const NamedArrays::value_type*> order;
  for (const auto& entry : arrays) order.push_back(&entry);
  std::ranges::stable_sort(order, std::greater(),
                           [](const auto* entry) { return ir::ByteSize(entry->second.dtype); });
  json header = json::object();
  if (!metadata.empty()) header[kMetadata] = metadata;
  SafetensorsParts parts;
  uint64_t offset = 0;
  for (const auto* entry : order) {
    const auto& [name, array] = *entry;
    if (name == kMetadata) Refuse("the format keeps the name ", name, " for itself");
    header[name] = {{"dtype", kTypeNames[static_cast<int>(array.dtype)]},
                    {"shape", array.sizes},
                    {"data_offsets", {offset, offset + array.bytes.size()}}};
    offset += parts.data.emplace_back(array.bytes).size();
  }
  std::string text = header.dump();
  const uint64_t length = (text.size() + 7) / 8 * 8;
  text.resize(length, ' ');
  parts.header = std::string(reinterpret_cast<const char*>(&length), sizeof length) + text;
  return parts;
}

TextMap ParseShardIndex(std::string_view file) {
  const json index = ParseObject(file);
  if (!index.contains("weight_map")) Refuse("this is no index of shards: it has no weight_map");
  auto shards = index["weight_map"].get<TextMap>();
  for (const auto& [name, shard] : shards) {
    if (shard.find('/') != std::string::npos) Refuse("the shard ", shard, " is in another folder");
  }
  return shards;
}

std::string ShardIndex(const TextMap& shards, int64_t total_bytes) {
  return json{{"metadata", {{"total_size", total_bytes}}}, {"weight_map", shards}}.dump(2) + "\n";
}

}  // namespace tenuto::files
