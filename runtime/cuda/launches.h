#pragma once

// Kernels that run one after another, launched one by one or as a graph.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "runtime/cuda/driver.h"

namespace tenuto::runtime::cuda {

class Gpu;

struct Launches {
  struct Launch {
    CUfunction function;
    int64_t threads, shared_bytes;
    size_t first_word, word_count;  // see kernel_abi.h
  };

  std::vector<Launch> list;
  std::vector<int64_t> words;
};

// The graphs of one program. A graph depends on which kernels it has, and on no size or address.
class Graphs {
 public:
  explicit Graphs(Gpu& gpu);
  ~Graphs();

  // Uses a graph if there are enough kernels, and it has met the same ones before. The context must
  // be current.
  void Run(Launches& launches, CUstream stream);

 private:
  class Graph;

  Gpu& gpu_;
  std::mutex mutex_;
  // Null for kernels that have run once.
  absl::flat_hash_map<std::pair<CUstream, std::vector<CUfunction>>, std::unique_ptr<Graph>> graphs_;
};

}  // namespace tenuto::runtime::cuda
