// The steps that need little choosing: products by cuBLAS, copies, counts and compaction.

#include <algorithm>
#include <cstdint>
#include <memory>
#include <numeric>
#include <span>
#include <vector>

#include "runtime/cuda/kernels/arguments.h"
#include "runtime/cuda/kernels/code.h"
#include "runtime/cuda/steps/steps.h"

namespace tenuto::runtime::cuda {
namespace {

Builtin CopyKernel() { return {gpu_code::kCopy, "Copy"}; }
Builtin CountKernel() { return {gpu_code::kCompaction, "Count"}; }
Builtin NonzeroKernel() { return {gpu_code::kCompaction, "Nonzero"}; }

MaskChunks ChunksOf(BufferId mask, const Run& run) {
  const int64_t length = run.frame().Elements(mask);
  const int64_t tiles = CeilDivide(length, kMaskTile);
  const int64_t chunk = std::max<int64_t>(CeilDivide(tiles, kMostMaskChunks), 1) * kMaskTile;
  return {run.AddressOf(mask), length, chunk,
          run.block_counts != nullptr ? static_cast<int64_t>(run.block_counts->address()) : 0};
}

int64_t CountTrue(BufferId mask, Run& run) {
  constexpr int64_t kBytes = kMostMaskChunks * sizeof(int64_t);
  run.block_counts = std::make_shared<Buffer>(run.gpu(), kBytes);
  const std::shared_ptr<MappedMemory::Block> for_host = run.gpu().mapped_memory().Take(kBytes);
  const MaskChunks chunks = ChunksOf(mask, run);
  const int64_t blocks = CeilDivide(chunks.length, chunks.chunk);
  run.Add(CountKernel(), CountArguments{blocks, chunks, static_cast<int64_t>(for_host->on_device)});
  run.Flush();
  run.gpu().Synchronize();
  const std::span counts(reinterpret_cast<const int64_t*>(for_host->on_host), blocks);
  return std::reduce(counts.begin(), counts.end());
}

}  // namespace

void Add(const BlasStep& step, Run& run) {
  if (run.Size(step.is_wanted) == 0) return;
  const ir::DType dtype = run.frame().Plan(step.a.buffer).dtype;
  const auto bound = [&](const BlasStep::Operand& x) -> Gemm::Operand {
    const int64_t first = run.AddressOf(x.buffer) + (run.Size(x.offset) * ir::ByteSize(dtype));
    return {static_cast<CUdeviceptr>(first), run.Size(x.batch_stride), run.Size(x.stride),
            x.is_transposed};
  };
  run.Flush();
  ++run.frame().launches;
  run.stream().blas.Run({dtype, run.frame().Plan(step.result).dtype, run.Size(step.batches),
                         run.Size(step.m), run.Size(step.n), run.Size(step.k), bound(step.a),
                         bound(step.b), static_cast<CUdeviceptr>(run.AddressOf(step.result))},
                        run.stream().handle);
}

void Add(const CopyStep& step, Run& run) {
  if (run.frame().Owner(step.to) == run.frame().Owner(step.from)) return;
  const int64_t bytes = run.frame().Bytes(step.from);
  run.Add(CopyKernel(), CopyArguments{CeilDivide(bytes, kCopyTile), run.AddressOf(step.to),
                                      run.AddressOf(step.from), bytes});
}

void Add(const CountStep& step, Run& run) {
  int64_t count = 0;
  if (run.frame().Plan(step.from).dtype == kBool) {
    count = CountTrue(step.from, run);
  } else {
    run.Flush();
    run.gpu().CopyOut(reinterpret_cast<std::byte*>(&count), run.frame().AddressOf(step.from),
                      sizeof(count));
  }
  run.frame().registers[step.count] = std::max<int64_t>(count, 0);
}

void Add(const NonzeroStep& step, Run& run) {
  run.frame().scratch.push_back(run.block_counts);
  if (run.frame().Elements(step.to) == 0) return;
  const MaskChunks chunks = ChunksOf(step.mask, run);
  NonzeroArguments arguments = {CeilDivide(chunks.length, chunks.chunk), chunks,
                                run.AddressOf(step.to), std::ssize(step.sizes)};
  static_assert(kMostMaskDimensions >= ir::kMaxRank);
  std::ranges::transform(step.sizes, arguments.sizes, [&](Register r) { return run.Size(r); });
  run.Add(NonzeroKernel(), arguments);
  run.block_counts = nullptr;
}

std::vector<Builtin> KernelsOf(const CopyStep& /*step*/, const Program& /*program*/) {
  return {CopyKernel()};
}

std::vector<Builtin> KernelsOf(const NonzeroStep& /*step*/, const Program& /*program*/) {
  return {CountKernel(), NonzeroKernel()};
}

}  // namespace tenuto::runtime::cuda
