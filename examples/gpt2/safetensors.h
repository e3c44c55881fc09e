#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "examples/gpt2/input_file.h"
#include "tenuto/dtype.h"

namespace gpt2 {

// A weights file: the header's length in 8 bytes, a JSON header, then the tensors back to back.
class Safetensors {
 public:
  struct Array {
    const void* data;  // good while the file is open, and not always aligned
    tenuto::ScalarType dtype;
  };

  // Throws unless the header accounts for every byte of the file.
  explicit Safetensors(const std::filesystem::path& path);

  bool Contains(const std::string& name) const { return entries_.contains(name); }

  // Throws unless the tensor is there, has this shape, and is F32, F16 or BF16.
  Array Get(const std::string& name, const std::vector<int64_t>& shape) const;

 private:
  struct Entry {
    std::string dtype;
    std::vector<int64_t> shape;
    uint64_t begin = 0;
    uint64_t end = 0;
  };

  void ReadEntries(std::string_view header);
  void CheckLayout() const;

  InputFile file_;
  std::string_view data_;
  std::map<std::string, Entry> entries_;
};

}  // namespace gpt2
