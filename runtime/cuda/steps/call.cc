// prim::call: Fourier transforms over the whole card, and factorisations with a block for a matrix.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

#include "numerics/functions.h"
#include "runtime/cuda/kernels/arguments.h"
#include "runtime/cuda/kernels/code.h"
#include "runtime/cuda/steps/steps.h"

namespace tenuto::runtime::cuda {
namespace {

using numerics::Function;

constexpr int64_t kComplexBytes = 2 * sizeof(double);

Builtin FftKernel(const char* name) { return {gpu_code::kFft, name}; }

Builtin FactorKernel(int64_t parts) {
  return {parts == 1 ? gpu_code::kFactorReal : gpu_code::kFactorComplex, "Factor"};
}

bool IsFft(const CallStep& step) {
  return static_cast<Function>(step.function) <= Function::kInverseRealFft;
}

// The radices of the passes for this length, or none if it has a large prime factor.
std::vector<int64_t> Radices(int64_t n) {
  constexpr int64_t kLargest = 31;
  std::vector<int64_t> radices;
  for (; n % 8 == 0; n /= 8) radices.push_back(8);
  for (; n % 4 == 0; n /= 4) radices.push_back(4);
  for (int64_t p = 2; p <= kLargest; ++p) {
    for (; n % p == 0; n /= p) radices.push_back(p);
  }
  if (n > 1) radices.clear();
  return radices;
}

// A length with a large prime factor becomes a convolution, as in numerics/fft.cc. The filter of
// that is transformed as one more row of the batch.
void AddFft(const CallStep& step, Run& run) {
  const auto function = static_cast<Function>(step.function);
  const int64_t given = run.Size(step.operands[0].rows), length = run.Size(step.length);
  const int64_t n = function == Function::kInverseRealFft ? length : given;
  const bool is_padded = n > 1 && Radices(n).empty();
  FftArguments arguments = {
      .batches = run.Size(step.batches),
      .n = n,
      .padded = is_padded ? static_cast<int64_t>(std::bit_ceil<uint64_t>(2 * n)) : n,
      .is_float32 = run.frame().Plan(step.result).dtype == kFloat32 ? 1 : 0,
      .is_inverse =
          function == Function::kInverseRealFft || (step.options & numerics::kInverse) != 0 ? 1 : 0,
      .operand = {run.AddressOf(step.operands[0].buffer), given, run.Size(step.operands[0].parts)},
      .result = {run.AddressOf(step.result),
                 function == Function::kInverseRealFft ? length : length / 2,
                 function == Function::kInverseRealFft ? 1 : 2}};
  int64_t rows = arguments.batches + (is_padded ? 1 : 0);
  arguments.from = run.Scratch(rows * arguments.padded * kComplexBytes);
  arguments.to = run.Scratch(rows * arguments.padded * kComplexBytes);
  const auto add = [&](const char* name, int64_t columns) {
    arguments.items = rows * columns;
    arguments.blocks = BlocksFor(arguments.items);
    run.Add(FftKernel(name), arguments);
    std::swap(arguments.from, arguments.to);
  };
  const auto transform = [&] {
    arguments.done = 1;
    for (const int64_t radix : Radices(arguments.padded)) {
      arguments.radix = radix;
      add("Pass", arguments.padded);
      arguments.done *= radix;
    }
  };
  add("Load", arguments.padded);
  transform();
  rows = arguments.batches;
  if (is_padded) {
    add("Filter", arguments.padded);
    transform();
  }
  add("Store", arguments.result.rows);
}

void AddFactorisation(const CallStep& step, Run& run) {
  FactorArguments arguments = {
      .batches = run.Size(step.batches),
      .function = step.function,
      .options = step.options,
      .is_float32 = run.frame().Plan(step.result).dtype == kFloat32 ? 1 : 0,
      .result = run.AddressOf(step.result),
      .length = run.Size(step.length)};
  // No function needs more than this many numbers to work in.
  int64_t numbers = arguments.length;
  for (size_t i = 0; const auto& [buffer, rows, columns, parts] : step.operands) {
    arguments.operands[i++] = {run.AddressOf(buffer), run.Size(rows), run.Size(columns)};
    numbers += 4 * (run.Size(rows) + 1) * (run.Size(columns) + 1);
  }
  const int64_t parts = run.Size(step.operands[0].parts);
  arguments.blocks = std::min(arguments.batches, run.gpu().resident_threads() / kBlockThreads);
  arguments.workspace_bytes = numbers * parts * int64_t{sizeof(double)};
  arguments.workspace = run.Scratch(arguments.blocks * arguments.workspace_bytes);
  run.Add(FactorKernel(parts), arguments);
}

}  // namespace

void Add(const CallStep& step, Run& run) {
  if (run.frame().Elements(step.result) == 0) return;
  IsFft(step) ? AddFft(step, run) : AddFactorisation(step, run);
}

// Real and complex operands differ in a size, but never in one program.
std::vector<Builtin> KernelsOf(const CallStep& step, const Program& /*program*/) {
  return IsFft(step) ? std::vector{FftKernel("Load")} : std::vector<Builtin>();
}

}  // namespace tenuto::runtime::cuda
