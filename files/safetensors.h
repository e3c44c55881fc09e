#pragma once

// The header's length in 8 bytes, a JSON header, and then the tensors back to back. Large models
// come in several such shards, with a JSON index of the shard that holds each tensor.

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "files/stored_array.h"

namespace tenuto::files {

using NamedArrays = std::map<std::string, StoredArray>;
using TextMap = std::map<std::string, std::string>;

// Throws unless the header accounts for every byte of the file.
NamedArrays ParseSafetensors(std::string_view file);

struct SafetensorsParts {
  std::string header;
  std::vector<std::string_view> data;
};
SafetensorsParts LayOutSafetensors(const NamedArrays& arrays, const TextMap& metadata);

// From a tensor's name to its shard's, which is a file in the index's own folder.
TextMap ParseShardIndex(std::string_view file);
std::string ShardIndex(const TextMap& shards, int64_t total_bytes);

}  // namespace tenuto::files
