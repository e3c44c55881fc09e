#include "runtime/cuda/launches.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "runtime/buffer.h"
#include "runtime/cuda/gpu.h"
#include "runtime/cuda/kernel_abi.h"

namespace tenuto::runtime::cuda {
namespace {

using Launch = Launches::Launch;

// With fewer, copying a graph's table costs more than launching them one by one.
constexpr size_t kLeastKernelsForGraph = 4;
// For one program. Which kernels run can depend on its sizes, as a sort's passes do.
constexpr size_t kMaxGraphs = 1024;

unsigned GridFor(int64_t blocks) { return std::clamp<int64_t>(blocks, 1, INT32_MAX); }

void RunOneByOne(Gpu& gpu, Launches& launches, CUstream stream) {
  for (const Launch& launch : launches.list) {
    int64_t* const words = &launches.words[launch.first_word];
    if (words[0] == 0) continue;
    const BufferPtr copy = launch.word_count > kMaxDirectWords
                               ? CopyOf(gpu, words, launch.word_count * sizeof(int64_t))
                               : nullptr;
    Address table = copy != nullptr ? copy->address() : Address{0};
    void* parameters[] = {&table, words};
    TENUTO_CUDA(cuLaunchKernel, launch.function, GridFor(words[0]), 1, 1, launch.threads, 1, 1,
                launch.shared_bytes, stream, parameters, nullptr);
  }
}

// The caller may be recording a graph of its own, which cannot hold another.
bool IsCapturing(CUstream stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  if (stream != nullptr) TENUTO_CUDA(cuStreamIsCapturing, stream, &status);
  return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

}  // namespace

class Graphs::Graph {
 public:
  Graph(Gpu& gpu, CUstream stream) : gpu_(gpu), stream_(stream) {}
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph() {
    Release(gpu_.context(), [&](const Driver& api) {
      api.cuCtxSynchronize();  // its stream may be gone, or still reading the table
      if (executable_ != nullptr) api.cuGraphExecDestroy(executable_);
      if (graph_ != nullptr) api.cuGraphDestroy(graph_);
      if (table_ != 0) api.cuMemFreeAsync(table_, nullptr);
    });
  }

  void Build(const Launches& launches) {
    table_ = gpu_.FromPool(std::ssize(launches.words) * int64_t{sizeof(int64_t)}, stream_);
    TENUTO_CUDA(cuGraphCreate, &graph_, 0);
    nodes_.reserve(launches.list.size());
    for (const Launch& launch : launches.list) {
      const CUgraphNode* previous = nodes_.empty() ? nullptr : &nodes_.back().handle;
      Node& node = nodes_.emplace_back();
      node.Fit(launch, WantedGrid(launches, launch));
      WithParameters(node, launch, [&](const CUDA_KERNEL_NODE_PARAMS& parameters) {
        TENUTO_CUDA(cuGraphAddKernelNode, &node.handle, graph_, previous,
                    previous != nullptr ? 1 : 0, &parameters);
      });
    }
    TENUTO_CUDA(cuGraphInstantiateWithFlags, &executable_, graph_, 0);
  }

  // The stream puts the copy after any earlier run that reads the table.
  void Run(const Launches& launches) {
    for (size_t i = 0; i < nodes_.size(); ++i) {
      const Launch& launch = launches.list[i];
      if (!nodes_[i].Fit(launch, WantedGrid(launches, launch))) continue;
      WithParameters(nodes_[i], launch, [&](const CUDA_KERNEL_NODE_PARAMS& parameters) {
        TENUTO_CUDA(cuGraphExecKernelNodeSetParams, executable_, nodes_[i].handle, &parameters);
      });
    }
    TENUTO_CUDA(cuMemcpyHtoDAsync, table_, launches.words.data(),
                launches.words.size() * sizeof(int64_t), stream_);
    TENUTO_CUDA(cuGraphLaunch, executable_, stream_);
  }

 private:
  struct Node {
    // Returns whether it has changed. Its grid only grows, so sizes that take turns cost nothing.
    bool Fit(const Launch& launch, unsigned wanted_grid) {
      if (wanted_grid <= grid && launch.threads == threads && launch.shared_bytes <= shared_bytes)
        return false;
      grid = std::max(grid, wanted_grid);
      threads = launch.threads;
      shared_bytes = std::max<int64_t>(shared_bytes, launch.shared_bytes);
      return true;
    }

    CUgraphNode handle = nullptr;
    unsigned grid = 0, threads = 0, shared_bytes = 0;
  };

  // A few times what the card holds at once keeps it busy at any size.
  unsigned WantedGrid(const Launches& launches, const Launch& launch) const {
    return std::min<int64_t>(std::bit_ceil(GridFor(launches.words[launch.first_word])),
                             4 * gpu_.resident_threads() / launch.threads);
  }

  void WithParameters(const Node& node, const Launch& launch, auto use) const {
    static std::array<int64_t, kMaxDirectWords> unused = {};
    CUdeviceptr words = table_ + (launch.first_word * sizeof(int64_t));
    void* values[] = {&words, unused.data()};
    use(CUDA_KERNEL_NODE_PARAMS{launch.function, node.grid, 1, 1, node.threads, 1, 1,
                                node.shared_bytes, values});
  }

  Gpu& gpu_;
  CUstream stream_;
  CUdeviceptr table_ = 0;
  CUgraph graph_ = nullptr;
  CUgraphExec executable_ = nullptr;
  std::vector<Node> nodes_;
};

Graphs::Graphs(Gpu& gpu) : gpu_(gpu) {}

Graphs::~Graphs() = default;

void Graphs::Run(Launches& launches, CUstream stream) {
  if (launches.list.size() < kLeastKernelsForGraph || IsCapturing(stream)) {
    return RunOneByOne(gpu_, launches, stream);
  }
  std::vector<CUfunction> functions;
  functions.reserve(launches.list.size());
  for (const Launch& launch : launches.list) functions.push_back(launch.function);
  const std::scoped_lock lock(mutex_);
  if (graphs_.size() >= kMaxGraphs) graphs_.clear();
  const auto [entry, is_new] = graphs_.try_emplace({stream, std::move(functions)});
  if (is_new) return RunOneByOne(gpu_, launches, stream);
  if (entry->second == nullptr) {
    auto graph = std::make_unique<Graph>(gpu_, stream);
    graph->Build(launches);
    entry->second = std::move(graph);
  }
  entry->second->Run(launches);
}

}  // namespace tenuto::runtime::cuda
