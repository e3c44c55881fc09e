#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <numeric>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "files/file.h"
#include "files/npy.h"
#include "files/safetensors.h"
#include "lazy/exchange.h"
#include "runtime/buffer.h"
#include "tenuto/io.h"
#include "tenuto/tenuto.h"

namespace tenuto {
namespace {

using files::MappedFile;
using files::Naming;
using files::StoredArray;
using Path = std::filesystem::path;
using Tensors = std::map<std::string, Tensor>;

runtime::BufferPtr NativeCopy(const StoredArray& array) {
  runtime::BufferPtr copy = runtime::CopyOf(reinterpret_cast<const std::byte*>(array.bytes.data()),
                                            std::ssize(array.bytes));
  const std::span bytes(copy->mutable_data(), copy->size());
  const size_t width = ir::ByteSize(array.dtype);
  for (size_t i = 0; array.is_big_endian && i < bytes.size(); i += width) {
    std::ranges::reverse(bytes.subspan(i, width));
  }
  if (array.dtype == kBool) {
    for (std::byte& flag : bytes) flag = std::byte{flag != std::byte{0}};
  }
  return copy;
}

Tensor Copied(const StoredArray& array) {
  if (!array.is_column_major) return lazy::TensorOver(NativeCopy(array), array.dtype, array.sizes);
  const std::vector<int64_t> reversed(array.sizes.rbegin(), array.sizes.rend());
  std::vector<int64_t> order(reversed.size());
  std::iota(order.rbegin(), order.rend(), 0);
  return lazy::TensorOver(NativeCopy(array), array.dtype, reversed).permute(order);
}

Tensor Mapped(const StoredArray& array, const std::shared_ptr<MappedFile>& file) {
  void* const data = const_cast<char*>(array.bytes.data());
  const bool is_aligned = reinterpret_cast<uintptr_t>(data) % ir::ByteSize(array.dtype) == 0;
  if (!is_aligned || array.dtype == kBool) return Copied(array);
  const runtime::Buffer::Borrow memory = {data, std::ssize(array.bytes), file, /*is_fixed=*/true};
  return lazy::TensorOver(std::make_shared<runtime::Buffer>(memory), array.dtype, array.sizes);
}

// The tensor must be contiguous, and outlive the result.
StoredArray Stored(const Tensor& tensor) {
  const auto* data = static_cast<const char*>(tensor.const_data_ptr());
  const std::vector<int64_t> sizes = tensor.sizes();
  return {tensor.dtype(), sizes, {data, files::ByteCount(tensor.dtype(), sizes)}};
}

Path IndexOf(const Path& path) { return path.native() + ".index.json"; }

Tensors LoadShard(const Path& path) {
  return Naming(path, [&] {
    const auto file = std::make_shared<MappedFile>(path);
    Tensors tensors;
    for (const auto& [name, array] : files::ParseSafetensors(file->bytes())) {
      tensors.emplace(name, Mapped(array, file));
    }
    return tensors;
  });
}

Tensors LoadShards(const Path& index) {
  const files::TextMap places =
      Naming(index, [&] { return files::ParseShardIndex(MappedFile(index).bytes()); });
  std::map<std::string, Tensors> shards;
  Tensors tensors;
  for (const auto& [name, shard] : places) {
    const Path path = index.parent_path() / shard;
    if (!shards.contains(shard)) shards[shard] = LoadShard(path);
    if (!tensors.insert(shards[shard].extract(name)).inserted) {
      files::Refuse(path.native(), ": there is no tensor ", name, ", which the index puts there");
    }
  }
  return tensors;
}

void SaveShard(const Path& path, const files::NamedArrays& arrays, const files::TextMap& metadata) {
  Naming(path, [&] {
    files::SafetensorsParts parts = files::LayOutSafetensors(arrays, metadata);
    parts.data.insert(parts.data.begin(), parts.header);
    files::WriteAtomically(path, parts.data);
  });
}

void SaveShards(const Path& path, const files::NamedArrays& arrays, const files::TextMap& metadata,
                int64_t limit) {
  std::vector<files::NamedArrays> shards;
  int64_t room = 0, total = 0;
  for (const auto& [name, array] : arrays) {
    if (shards.empty() || std::ssize(array.bytes) > room) {
      shards.emplace_back();
      room = limit;
    }
    shards.back().emplace(name, array);
    room -= std::ssize(array.bytes);
    total += std::ssize(array.bytes);
  }
  files::TextMap places;
  for (size_t i = 0; i < shards.size(); ++i) {
    const std::string shard = absl::StrFormat("%s-%05d-of-%05d%s", path.stem().native(), i + 1,
                                              shards.size(), path.extension().native());
    SaveShard(path.parent_path() / shard, shards[i], metadata);
    for (const auto& [name, array] : shards[i]) places[name] = shard;
  }
  Naming(IndexOf(path), [&] {
    files::WriteAtomically(IndexOf(path), {{files::ShardIndex(places, total)}});
    std::filesystem::remove(path);  // or a load would find that first
  });
}

}  // namespace

Tensor load_npy(const Path& path) {
  return Naming(path, [&] { return Copied(files::ParseNpy(MappedFile(path).bytes())); });
}

void save_npy(const Path& path, const Tensor& tensor) {
  const Tensor dense = tensor.detach().contiguous();
  const StoredArray array = Stored(dense);
  Naming(path, [&] {
    files::WriteAtomically(path, {{files::NpyHeader(array.dtype, array.sizes), array.bytes}});
  });
}

Tensors load_safetensors(const Path& path) {
  if (path.extension() == ".json") return LoadShards(path);
  const bool is_sharded = Naming(path, [&] { return !exists(path) && exists(IndexOf(path)); });
  return is_sharded ? LoadShards(IndexOf(path)) : LoadShard(path);
}

void save_safetensors(const Path& path, const Tensors& tensors, const files::TextMap& metadata,
                      std::optional<int64_t> max_shard_bytes) {
  if (max_shard_bytes && *max_shard_bytes < 1) {
    files::Refuse(path.native(), ": max_shard_bytes must be at least 1");
  }
  std::vector<Tensor> dense;
  files::NamedArrays arrays;
  for (const auto& [name, tensor] : tensors) {
    arrays[name] = Stored(dense.emplace_back(tensor.detach().contiguous()));
  }
  if (max_shard_bytes) return SaveShards(path, arrays, metadata, *max_shard_bytes);
  SaveShard(path, arrays, metadata);
}

}  // namespace tenuto
