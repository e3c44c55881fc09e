#pragma once

// The header's length in 8 bytes, a JSON header, and then the tensors back to back. Large models
// come in several such shards, with a JSON index of the shard that holds each tensor.

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "files/input_file.h"
#include "files/stored_array.h"

namespace tenuto::files {

using TextMap = std::map<std::string, std::string>;

// Reads only the header. Throws unless that accounts for every byte of the file.
std::map<std::string, StoredArray> ParseSafetensors(const InputFile& file);

// In row-major order.
struct ArrayToSave {
  ScalarType dtype;
  std::vector<int64_t> sizes;
  std::string_view bytes;
};
using ArraysToSave = std::map<std::string, ArrayToSave>;

// A file's contents, which point into the arrays.
class SafetensorsLayout {
 public:
  SafetensorsLayout(const ArraysToSave& arrays, const TextMap& metadata);

  std::vector<std::string_view> parts() const;

 private:
  std::string header_;
  std::vector<std::string_view> data_;
};

// From a tensor's name to its shard's, which is a file in the index's own folder.
TextMap ParseShardIndex(const InputFile& file);
std::string ShardIndex(const TextMap& shards, int64_t total_bytes);

}  // namespace tenuto::files
