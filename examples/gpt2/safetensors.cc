#include "examples/gpt2/safetensors.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <tuple>

#include "absl/strings/str_join.h"
#include "nlohmann/json.hpp"

namespace gpt2 {
namespace {

struct ElementType {
  std::string_view name;
  tenuto::ScalarType dtype;
  uint64_t bytes;
};

constexpr std::array<ElementType, 3> kElementTypes = {{
    {"F32", tenuto::kFloat32, 4},
    {"F16", tenuto::kFloat16, 2},
    {"BF16", tenuto::kBFloat16, 2},
}};

// The format's own limit.
constexpr uint64_t kMaxHeaderBytes = 100'000'000;

std::string ShapeText(const std::vector<int64_t>& shape) {
  return absl::StrCat("[", absl::StrJoin(shape, ", "), "]");
}

}  // namespace

Safetensors::Safetensors(const std::filesystem::path& path) : file_(path) {
  std::string_view rest = file_.bytes();
  uint64_t header_bytes = 0;
  if (rest.size() < sizeof header_bytes) file_.Refuse("the file is cut off before its header");
  std::memcpy(&header_bytes, rest.data(), sizeof header_bytes);
  rest.remove_prefix(sizeof header_bytes);
  if (header_bytes > kMaxHeaderBytes) {
    file_.Refuse(file_.bytes().starts_with("version ")
                     ? "this is a Git LFS pointer; `git lfs pull` fetches the weights"
                     : "this is not a safetensors file");
  }
  if (header_bytes > rest.size()) file_.Refuse("the file is cut off inside its header");

  data_ = rest.substr(header_bytes);
  ReadEntries(rest.substr(0, header_bytes));
  CheckLayout();
}

void Safetensors::ReadEntries(std::string_view header) {
  const nlohmann::json tensors = file_.ParseObject(header);
  for (const auto& [name, fields] : tensors.items()) {
    if (name == "__metadata__") continue;
    try {
      Entry& entry = entries_[name];
      fields.at("dtype").get_to(entry.dtype);
      fields.at("shape").get_to(entry.shape);
      fields.at("data_offsets").at(0).get_to(entry.begin);
      fields.at("data_offsets").at(1).get_to(entry.end);
    } catch (const nlohmann::json::exception& error) {
      file_.Refuse("the header's entry for ", name, " is malformed: ", error.what());
    }
  }
}

void Safetensors::CheckLayout() const {
  std::vector<std::tuple<uint64_t, uint64_t, std::string_view>> ranges;
  ranges.reserve(entries_.size());
  for (const auto& [name, entry] : entries_) ranges.emplace_back(entry.begin, entry.end, name);
  std::ranges::sort(ranges);

  uint64_t covered = 0;
  for (const auto& [begin, end, name] : ranges) {
    if (begin != covered || end < begin) {
      file_.Refuse(name, " claims bytes ", begin, " to ", end,
                   ", but the tensors before it end at ", covered);
    }
    covered = end;
  }
  if (covered > data_.size()) {
    file_.Refuse("the file is cut off: it has ", data_.size(), " of the ", covered,
                 " bytes of weights that its header lists");
  }
  if (covered < data_.size()) {
    file_.Refuse("the last ", data_.size() - covered, " bytes belong to no tensor");
  }
}

Safetensors::Array Safetensors::Get(const std::string& name,
                                    const std::vector<int64_t>& shape) const {
  if (!Contains(name)) file_.Refuse("there is no tensor ", name);
  const Entry& entry = entries_.at(name);
  if (entry.shape != shape) {
    file_.Refuse(name, " has shape ", ShapeText(entry.shape), ", but the config calls for ",
                 ShapeText(shape));
  }
  const auto* type = std::ranges::find(kElementTypes, entry.dtype, &ElementType::name);
  if (type == kElementTypes.end()) {
    file_.Refuse(name, " is ", entry.dtype, "; only F32, F16 and BF16 are supported");
  }

  uint64_t bytes = type->bytes;
  bool overflowed = false;
  for (const int64_t size : shape) overflowed |= __builtin_mul_overflow(bytes, size, &bytes);
  if (overflowed || bytes != entry.end - entry.begin) {
    file_.Refuse(name, " has ", entry.end - entry.begin, " bytes, which is wrong for ", entry.dtype,
                 ShapeText(shape));
  }
  return {data_.data() + entry.begin, type->dtype};
}

}  // namespace gpt2
