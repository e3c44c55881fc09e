#pragma once

// Tensors in files. An error starts with the file's path. A loaded tensor no longer depends on its
// file. A save that fails or is killed leaves all of the old contents or all of the new.

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "tenuto/tensor.h"

#pragma GCC visibility push(default)
namespace tenuto {

// NumPy's format.
Tensor load_npy(const std::filesystem::path& path);
void save_npy(const std::filesystem::path& path, const Tensor& tensor);

// `path` is a file or an index of shards. If it is missing, `<path>.index.json` is taken instead.
std::map<std::string, Tensor> load_safetensors(const std::filesystem::path& path);

// With `max_shard_bytes`, it writes numbered shards and `<path>.index.json` in place of `path`.
// The path of an index always gets shards: one, if there is no limit.
void save_safetensors(const std::filesystem::path& path,
                      const std::map<std::string, Tensor>& tensors,
                      const std::map<std::string, std::string>& metadata = {},
                      std::optional<int64_t> max_shard_bytes = {});

// These map the files instead of reading them: pages are read when first used, and processes share
// them. Nothing may write into the files while the tensors live. Saving over them with the
// functions above is safe, and so is changing the tensors.
Tensor map_npy(const std::filesystem::path& path);
std::map<std::string, Tensor> map_safetensors(const std::filesystem::path& path);

}  // namespace tenuto
#pragma GCC visibility pop
