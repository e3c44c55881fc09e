#pragma once

#include "examples/llama/model.h"

namespace llama {

// Tokens a second, reading a prompt of 256 and then writing 64: the best of six runs each.
struct Speeds {
  double reading = 0, writing = 0;
};
Speeds Benchmark(const Model& model);

}  // namespace llama
