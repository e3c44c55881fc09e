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

#include "files/checkpoint.h"
#include "files/file.h"
#include "files/gguf.h"
#include "files/input_file.h"
#include "files/npy.h"
#include "files/output_file.h"
#include "files/safetensors.h"
#include "lazy/eval/foreign_arrays.h"
#include "runtime/buffer.h"
#include "runtime/devices.h"
#include "runtime/serialized/file_buffers.h"
#include "tenuto/gguf.h"
#include "tenuto/io.h"
#include "tenuto/tenuto.h"

namespace tenuto {
namespace {

using files::InputFile;
using files::Naming;
using files::Refuse;
using files::StoredArray;
using runtime::FileAccess;
using Path = std::filesystem::path;
using Tensors = std::map<std::string, Tensor>;

// How often a load starts, if each time a save replaces the checkpoint under it.
constexpr int kMaxAttempts = 16;

void MakeNative(const StoredArray& array, std::span<std::byte> bytes) {
  const size_t width = ir::ByteSize(array.dtype);
  for (size_t i = 0; array.is_big_endian && i < bytes.size(); i += width) {
    std::ranges::reverse(bytes.subspan(i, width));
  }
  if (array.dtype == kBool) {
    for (std::byte& flag : bytes) flag = std::byte{flag != std::byte{0}};
  }
}

class ArrayFile {
 public:
  ArrayFile(const Path& path, FileAccess access)
      : file_(path), mapping_(access == FileAccess::kMap ? file_.Map() : nullptr) {}

  const InputFile& file() const { return file_; }

  Tensor Load(const StoredArray& array) const {
    if (!array.is_column_major) return lazy::TensorOver(Elements(array), array.dtype, array.sizes);
    const std::vector<int64_t> reversed(array.sizes.rbegin(), array.sizes.rend());
    std::vector<int64_t> order(reversed.size());
    std::iota(order.rbegin(), order.rend(), 0);
    return lazy::TensorOver(Elements(array), array.dtype, reversed).permute(order);
  }

 private:
  runtime::BufferPtr Elements(const StoredArray& array) const {
    const bool is_usable_in_place = array.offset % ir::ByteSize(array.dtype) == 0 &&
                                    !array.is_big_endian && array.dtype != kBool;
    if (mapping_ != nullptr && is_usable_in_place) {
      return runtime::MappedBuffer(mapping_, array.offset, array.bytes);
    }
    const auto read = [&](std::span<std::byte> bytes) {
      runtime::ReadInParallel(file_, array.offset, bytes);
      MakeNative(array, bytes);
    };
    return Filled(runtime::DefaultDevice(), static_cast<int64_t>(array.bytes), read);
  }

  InputFile file_;
  std::shared_ptr<std::byte> mapping_;
};

Tensor LoadNpy(const Path& path, FileAccess access) {
  return Naming(path, [&] {
    const ArrayFile source(path, access);
    Tensor tensor = source.Load(files::ParseNpy(source.file()));
    source.file().RequireUnchanged();
    return tensor;
  });
}

// All of the file's tensors, or those that an index puts there.
Tensors LoadFile(const Path& path, FileAccess access,
                 const std::optional<std::vector<std::string>>& listed = std::nullopt) {
  return Naming(path, [&] {
    const ArrayFile source(path, access);
    const std::map<std::string, StoredArray> arrays = files::ParseSafetensors(source.file());
    Tensors tensors;
    if (listed) {
      for (const std::string& name : *listed) {
        if (!arrays.contains(name)) {
          Refuse("there is no tensor ", files::Excerpt(name), ", which the index puts there");
        }
        tensors.emplace(name, source.Load(arrays.at(name)));
      }
    } else {
      for (const auto& [name, array] : arrays) tensors.emplace(name, source.Load(array));
    }
    source.file().RequireUnchanged();
    return tensors;
  });
}

// Nothing if a save has replaced the index meanwhile, as the shards may then be a mixture.
std::optional<Tensors> LoadShards(const Path& path, FileAccess access) {
  const InputFile index = Naming(path, [&] { return InputFile(path); });
  std::map<std::string, std::vector<std::string>> shards;
  for (const auto& [name, shard] : Naming(path, [&] { return files::ParseShardIndex(index); })) {
    shards[shard].push_back(name);
  }
  Tensors tensors;
  try {
    for (const auto& [shard, names] : shards) {
      tensors.merge(LoadFile(path.parent_path() / shard, access, names));
    }
  } catch (const Error&) {
    if (index.IsAt(path)) throw;
    return std::nullopt;
  }
  return index.IsAt(path) ? std::optional(std::move(tensors)) : std::nullopt;
}

Tensors LoadCheckpoint(const Path& path, FileAccess access) {
  for (int attempt = 0; attempt < kMaxAttempts; ++attempt) {
    const std::optional<Path> index = files::IndexToLoad(path);
    try {
      if (!index) return LoadFile(path, access);
      if (std::optional<Tensors> tensors = LoadShards(*index, access)) return *std::move(tensors);
    } catch (const Error&) {
      if (files::IndexToLoad(path) == index) throw;  // or a save has just changed its form
    }
  }
  Refuse(path.native(), ": the checkpoint keeps being replaced while it is read");
}

// The tensor must be contiguous, and outlive the result.
files::ArrayToSave ToSave(const Tensor& tensor) {
  const auto* data = static_cast<const char*>(tensor.const_data_ptr());
  const std::vector<int64_t> sizes = tensor.sizes();
  return {tensor.dtype(), sizes, {data, files::ByteCount(tensor.dtype(), sizes)}};
}

}  // namespace

Tensor load_npy(const Path& path) { return LoadNpy(path, FileAccess::kRead); }
Tensor map_npy(const Path& path) { return LoadNpy(path, FileAccess::kMap); }

void save_npy(const Path& path, const Tensor& tensor) {
  const Tensor dense = tensor.detach().contiguous();
  const files::ArrayToSave array = ToSave(dense);
  Naming(path, [&] {
    files::WriteAtomically(path, {{files::NpyHeader(array.dtype, array.sizes), array.bytes}});
  });
}

GgufFile load_gguf(const Path& path) {
  return Naming(path, [&] {
    const ArrayFile source(path, FileAccess::kRead);
    files::GgufHeader header = files::ParseGguf(source.file());
    GgufFile file = {std::move(header.metadata)};
    for (const auto& [name, entry] : header.tensors) {
      file.tensors[name] = {std::string(entry.type->name), source.Load(entry.array)};
    }
    source.file().RequireUnchanged();
    return file;
  });
}

Tensors load_safetensors(const Path& path) { return LoadCheckpoint(path, FileAccess::kRead); }
Tensors map_safetensors(const Path& path) { return LoadCheckpoint(path, FileAccess::kMap); }

void save_safetensors(const Path& path, const Tensors& tensors, const files::TextMap& metadata,
                      std::optional<int64_t> max_shard_bytes) {
  std::vector<Tensor> dense;
  files::ArraysToSave arrays;
  for (const auto& [name, tensor] : tensors) {
    arrays[name] = ToSave(dense.emplace_back(tensor.detach().contiguous()));
  }
  files::SaveCheckpoint(path, arrays, metadata, max_shard_bytes);
}

}  // namespace tenuto
