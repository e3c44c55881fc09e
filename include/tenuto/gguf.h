#pragma once

// GGUF, the format of llama.cpp's models. Quantised tensors stay as the file has them:
//
//   const GgufFile file = load_gguf("model.gguf");
//   linear(x, file.tensors.at("output.weight").dequantize());

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "tenuto/gguf_value.h"
#include "tenuto/tensor.h"

#pragma GCC visibility push(default)

namespace tenuto {

struct GgufTensor {
  // F32, F16, BF16, Q8_0, Q4_0, Q4_1, Q5_0, Q5_1, Q4_K, Q5_K or Q6_K; or F64, I8, I16, I32 or I64.
  std::string type;
  // The values, or of a quantised type uint8 [..., blocks, the bytes of a block]. Any rows of it
  // are a tensor of the same type.
  Tensor data;

  // Of the values. The last is the one that GGUF lists first.
  std::vector<int64_t> sizes() const;

  // The values as float32. Call it where they are used, and do not keep the result: a matrix
  // product then decodes a few rows at a time, and the whole is never stored.
  Tensor dequantize() const;
};

struct GgufFile {
  std::map<std::string, GgufValue> metadata;
  std::map<std::string, GgufTensor> tensors;
};

// An error starts with the file's path. The result no longer depends on the file.
GgufFile load_gguf(const std::filesystem::path& path);

}  // namespace tenuto

#pragma GCC visibility pop
