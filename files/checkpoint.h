#pragma once

// A checkpoint is one safetensors file, or an index with its shards:
//
//   model.safetensors      or      model.safetensors.index.json
//                                  model-00001-of-00002.safetensors
//                                  model-00002-of-00002.safetensors
//
// Errors here name the file.

#include <cstdint>
#include <filesystem>
#include <optional>

#include "files/safetensors.h"

namespace tenuto::files {

// The index that a load of this path means, or nothing if it means a single file.
std::optional<std::filesystem::path> IndexToLoad(const std::filesystem::path& path);

// Replaces the checkpoint, in whichever form it was. Wherever this fails or is killed, a load gives
// all of the old checkpoint or all of the new one. The path of an index always gets shards.
//
// While an index is in place, the shards that it lists are never replaced or removed. So a reader
// that finds the same index after reading them has read one checkpoint.
void SaveCheckpoint(const std::filesystem::path& path, const ArraysToSave& arrays,
                    const TextMap& metadata, std::optional<int64_t> max_shard_bytes);

}  // namespace tenuto::files
