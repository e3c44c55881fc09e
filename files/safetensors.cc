#include "files/safetensors.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "files/file.h"
#include "files/json.h"
#include "ir/dtype.h"
#include "ir/graph.h"

namespace tenuto::files {
namespace {

using nlohmann::json;
using StoredArrays = std::map<std::string, StoredArray>;

constexpr std::string_view kMetadata = "__metadata__";
// The format's own limit, which serves for an index too.
constexpr uint64_t kMaxHeaderBytes = 100'000'000;

void RequireObject(const json& value) {
  if (!value.is_object()) Refuse("expected a JSON object, found ", value.type_name());
}

[[noreturn]] void RefuseRepeat(std::string_view key) {
  Refuse("the key \"", Excerpt(key), "\" appears twice");
}

// One tensor's entry in the header, taken in value by value.
class Entry {
 public:
  explicit Entry(std::string name) : name_(std::move(name)) {}

  // The path starts within the entry.
  void Take(JsonPath path, const json& value) try {
    if (path.empty()) return RequireObject(value);
    if (path[0] == "dtype") TakeDtype(value);
    if (path[0] == "shape") TakeList(path, value, sizes_, ir::kMaxRank);
    if (path[0] == "data_offsets") TakeList(path, value, offsets_, 2);
  } catch (const Error& error) {
    Blame(error);
  }

  // Its offset counts from the end of the header.
  StoredArray Finish() const try {
    if (!dtype_ || !sizes_ || !offsets_) Refuse("it lacks one of dtype, shape and data_offsets");
    if (offsets_->size() != 2) Refuse("data_offsets must have two numbers");
    const uint64_t begin = offsets_->front(), end = offsets_->back();
    const uint64_t bytes = ByteCount(*dtype_, *sizes_);
    if (end < begin || end - begin != bytes) {
      Refuse("its shape needs ", bytes, " bytes, but it claims bytes ", begin, " to ", end);
    }
    return {*dtype_, *sizes_, begin, bytes};
  } catch (const Error& error) {
    Blame(error);
  }

  const std::string& name() const { return name_; }

 private:
  using List = std::optional<std::vector<int64_t>>;

  [[noreturn]] void Blame(const Error& error) const {
    Refuse("the tensor ", Excerpt(name_), ": ", error.what());
  }

  void TakeDtype(const json& value) {
    if (dtype_) RefuseRepeat("dtype");
    if (!value.is_string()) Refuse("dtype must be a string");
    const auto& type = value.get_ref<const std::string&>();
    const auto found = ir::FindDType(&ir::DTypeInfo::safetensors_name, type);
    if (!found) Refuse("Tenuto has no dtype ", Excerpt(type));
    dtype_ = found;
  }

  static void TakeList(JsonPath path, const json& value, List& list, size_t limit) {
    if (path.size() == 1) {
      if (list) RefuseRepeat(path[0]);
      if (!value.is_array()) Refuse(path[0], " must be a list");
      list.emplace();
    } else if (list) {
      if (!value.is_number_unsigned()) Refuse("a size or an offset is not a natural number");
      if (list->size() == limit) Refuse(path[0], " has more than the limit of ", limit, " numbers");
      list->push_back(value.get<int64_t>());
    }
  }

  std::string name_;
  std::optional<ScalarType> dtype_;
  List sizes_, offsets_;
};

StoredArrays ParseHeader(std::string_view text) {
  StoredArrays arrays;
  std::optional<Entry> entry;
  const auto finish_entry = [&] {
    if (entry) arrays.emplace(entry->name(), entry->Finish());
    entry.reset();
  };
  ScanJson(text, [&](JsonPath path, const json& value) {
    if (path.empty()) return RequireObject(value);
    if (path.size() == 1) {
      finish_entry();
      if (arrays.contains(path[0])) RefuseRepeat(path[0]);
      if (path[0] != kMetadata) entry.emplace(path[0]);
    }
    if (entry) entry->Take(path.subspan(1), value);
  });
  finish_entry();
  return arrays;
}

void RequireBackToBack(const StoredArrays& arrays, uint64_t data_bytes) {
  std::vector<const StoredArrays::value_type*> order;
  for (const auto& entry : arrays) order.push_back(&entry);
  std::ranges::stable_sort(order, {}, [](const auto* entry) {
    return std::pair(entry->second.offset, entry->second.bytes);
  });
  uint64_t covered = 0;
  for (const auto* entry : order) {
    const auto& [name, array] = *entry;
    if (array.offset != covered) {
      Refuse(Excerpt(name), " claims bytes ", array.offset, " to ", array.offset + array.bytes,
             ", but the tensors before it end at ", covered);
    }
    covered += array.bytes;
  }
  if (covered > data_bytes) {
    Refuse("the file is cut off: it has ", data_bytes, " of the ", covered,
           " bytes that its header claims");
  }
  if (covered < data_bytes) Refuse("the last ", data_bytes - covered, " bytes belong to no tensor");
}

}  // namespace

StoredArrays ParseSafetensors(const InputFile& file) {
  uint64_t header_bytes = 0;
  const std::string start = file.Read(0, sizeof header_bytes);
  if (start.size() < sizeof header_bytes) Refuse("the file is cut off before its header");
  std::memcpy(&header_bytes, start.data(), sizeof header_bytes);
  if (header_bytes > kMaxHeaderBytes) {
    Refuse(start == "version " ? "this is a Git LFS pointer; `git lfs pull` fetches the weights"
                               : "this is not a safetensors file");
  }
  const uint64_t data_start = sizeof header_bytes + header_bytes;
  if (data_start > file.size()) Refuse("the file is cut off inside its header");
  StoredArrays arrays = ParseHeader(file.Read(sizeof header_bytes, header_bytes));
  RequireBackToBack(arrays, file.size() - data_start);
  for (auto& [name, array] : arrays) array.offset += data_start;
  return arrays;
}

SafetensorsLayout::SafetensorsLayout(const ArraysToSave& arrays, const TextMap& metadata) {
  // With the widest elements first, every tensor is aligned.
  std::vector<const ArraysToSave::value_type*> order;
  for (const auto& entry : arrays) order.push_back(&entry);
  std::ranges::stable_sort(order, std::greater(),
                           [](const auto* entry) { return ir::ByteSize(entry->second.dtype); });
  json header = json::object();
  if (!metadata.empty()) header[kMetadata] = metadata;
  uint64_t offset = 0;
  for (const auto* entry : order) {
    const auto& [name, array] = *entry;
    if (name == kMetadata) Refuse("the format keeps the name ", name, " for itself");
    header[name] = {{"dtype", ir::Info(array.dtype).safetensors_name},
                    {"shape", array.sizes},
                    {"data_offsets", {offset, offset + array.bytes.size()}}};
    offset += data_.emplace_back(array.bytes).size();
  }
  std::string text = header.dump();
  const uint64_t length = (text.size() + 7) / 8 * 8;
  if (length > kMaxHeaderBytes) {
    Refuse("the header would have ", length, " bytes, and no reader takes over ", kMaxHeaderBytes);
  }
  text.resize(length, ' ');
  header_ = std::string(reinterpret_cast<const char*>(&length), sizeof length) + text;
}

std::vector<std::string_view> SafetensorsLayout::parts() const {
  std::vector<std::string_view> parts = {header_};
  parts.insert(parts.end(), data_.begin(), data_.end());
  return parts;
}

TextMap ParseShardIndex(const InputFile& file) {
  if (file.size() > kMaxHeaderBytes) Refuse("this is too large for an index of shards");
  TextMap shards;
  bool has_map = false;
  ScanJson(file.Read(0, file.size()), [&](JsonPath path, const json& value) {
    if (path.empty()) return RequireObject(value);
    if (path[0] != "weight_map") return;
    if (path.size() == 1) {
      if (std::exchange(has_map, true)) RefuseRepeat(path[0]);
      return RequireObject(value);
    }
    if (!value.is_string()) Refuse("the shard of ", Excerpt(path[1]), " is not a file's name");
    const auto& shard = value.get_ref<const std::string&>();
    if (shard.find('/') != std::string::npos) {
      Refuse("the shard ", Excerpt(shard), " is in another folder");
    }
    if (!shards.emplace(path[1], shard).second) RefuseRepeat(path[1]);
  });
  if (!has_map) Refuse("this is no index of shards: it has no weight_map");
  return shards;
}

std::string ShardIndex(const TextMap& shards, int64_t total_bytes) {
  return json{{"metadata", {{"total_size", total_bytes}}}, {"weight_map", shards}}.dump(2) + "\n";
}

}  // namespace tenuto::files
