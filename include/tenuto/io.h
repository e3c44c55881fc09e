#pragma once

// Tensors in files. An error starts with the file's path. A file is replaced in one step, so a
// failed save leaves the old one.

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "tenuto/tensor.h"

#pragma GCC visibility push(default)
namespace tenuto {

// NumPy's format. The tensor is a copy.
Tensor load_npy(const std::filesystem::path& path);
void save_npy(const std::filesystem::path& path, const Tensor& tensor);

// `path` is a file or an index of shards. If it is missing, `<path>.index.json` is taken instead.
// The tensors map the files, which nothing may write into while they live. Saving over them with
// `save_safetensors` is safe, and so is changing the tensors.
std::map<std::string, Tensor> load_safetensors(const std::filesystem::path& path);

// With `max_shard_bytes`, it writes numbered shards and `<path>.index.json` in place of `path`.
void save_safetensors(const std::filesystem::path& path,
                      const std::map<std::string, Tensor>& tensors,
                      const std::map<std::string, std::string>& metadata = {},
                      std::optional<int64_t> max_shard_bytes = {});

}  // namespace tenuto
#pragma GCC visibility pop
