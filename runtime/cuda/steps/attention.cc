#include <algorithm>
#include <cstdint>
#include <numeric>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "runtime/cuda/kernels/arguments.h"
#include "runtime/cuda/kernels/code.h"
#include "runtime/cuda/steps/steps.h"
#include "tenuto/error.h"

namespace tenuto::runtime::cuda {
namespace {

struct Variant {
  ir::DType dtype;
  int64_t width;  // of its tiles. Wider heads take several.
  const std::string_view &forward, &backward;
};

// The narrower variant of a dtype comes first.
const Variant kVariants[] = {
    {kFloat16, 64, gpu_code::kAttentionF16x64, gpu_code::kAttentionBackwardF16x64},
    {kFloat16, 128, gpu_code::kAttentionF16x128, gpu_code::kAttentionBackwardF16x128},
    {kBFloat16, 64, gpu_code::kAttentionBf16x64, gpu_code::kAttentionBackwardBf16x64},
    {kBFloat16, 128, gpu_code::kAttentionBf16x128, gpu_code::kAttentionBackwardBf16x128},
    {kFloat32, 64, gpu_code::kAttentionF32x64, gpu_code::kAttentionBackwardF32x64},
    {kFloat64, 32, gpu_code::kAttentionF64x32, gpu_code::kAttentionBackwardF64x32},
};

const Variant& VariantFor(ir::DType dtype, int64_t width) {
  const Variant* chosen = nullptr;
  for (const Variant& variant : kVariants) {
    if (variant.dtype == dtype && (chosen == nullptr || chosen->width < width)) chosen = &variant;
  }
  return *chosen;
}

int64_t TileBytes(const Variant& variant, int64_t rows) {
  return rows * ((variant.width * ir::ByteSize(variant.dtype)) + kAttentionRowPadding);
}

Builtin ForwardKernel(const Variant& variant) {
  const int64_t keys = AttentionKeys(ir::ByteSize(variant.dtype));
  return {variant.forward, "Attend", kAttentionThreads,
          TileBytes(variant, kAttentionRows + (2 * keys))};
}

Builtin RowDotsKernel(const Variant& variant) { return {variant.backward, "RowDots"}; }

Builtin BackwardKernel(const Variant& variant) {
  return {variant.backward, "AttendBackward", kAttentionThreads,
          TileBytes(variant, int64_t{2} * (kAttentionRows + kAttentionBackwardRows))};
}

HeadMatrices Bind(const MatrixOperand& operand, int64_t columns, int64_t group, const Run& run) {
  const int64_t unit = ir::ByteSize(run.frame().Plan(operand.buffer).dtype);
  const auto stride = [&](size_t axis) {
    return operand.axes[axis].empty() ? 0 : run.Size(operand.axes[axis][0].stride) * unit;
  };
  HeadMatrices x = {.first = run.AddressOf(operand.buffer) + (run.Size(operand.offset) * unit),
                    .row_stride = stride(1),
                    .column_stride = stride(2),
                    .columns = columns,
                    .group = group};
  int64_t all_offsets = x.first | x.row_stride | (columns * unit);
  for (const auto& [size_register, stride_register] : operand.axes[0]) {
    const int64_t size = run.Size(size_register), step = run.Size(stride_register) * unit;
    if (size == 1) continue;
    all_offsets |= step;
    if (x.digit_count > 0 && x.digits[x.digit_count - 1].stride == size * step) {
      x.digits[x.digit_count - 1] = {x.digits[x.digit_count - 1].size * size, step};
    } else if (x.digit_count < kMostHeadDigits) {
      x.digits[x.digit_count++] = {size, step};
    } else {
      throw Error(absl::StrCat("attention: on a GPU, an operand's batch may have at most ",
                               kMostHeadDigits, " dimensions with unrelated strides"));
    }
  }
  x.is_aligned = x.column_stride == unit && all_offsets % kVectorBytes == 0 ? 1 : 0;
  return x;
}

AttentionProblem Bind(const AttentionStep& step, const Run& run) {
  const int64_t width = run.Size(step.width), keys = run.Size(step.keys);
  AttentionProblem problem = {
      .heads = run.Size(step.heads),
      .queries = run.Size(step.queries),
      .keys = keys,
      .is_causal = step.is_causal ? 1 : 0,
      .scale = run.AddressOf(step.scale),
      .query = Bind(step.query, width, 1, run),
      .key = Bind(step.key, width, run.Size(step.key_group), run),
      .value = Bind(step.value, run.Size(step.value_width), run.Size(step.value_group), run)};
  if (step.mask) {
    problem.mask = Bind(*step.mask, keys, 1, run);
    problem.mask_bytes = ir::ByteSize(run.frame().Plan(step.mask->buffer).dtype);
  }
  return problem;
}

// Heads that the user has repeated with a view are shared just as grouped ones are.
int64_t SharedBy(const HeadMatrices& x) {
  const bool repeats = x.digit_count > 0 && x.digits[x.digit_count - 1].stride == 0;
  return x.group * (repeats ? x.digits[x.digit_count - 1].size : 1);
}

void AddForward(const AttentionStep& step, const AttentionProblem& problem, const Variant& variant,
                Run& run) {
  if (problem.queries == 0) return;
  AttendArguments arguments = {.problem = problem, .result = run.AddressOf(step.result)};
  arguments.group =
      std::gcd(problem.heads, std::gcd(SharedBy(problem.key), SharedBy(problem.value)));
  arguments.row_tiles = CeilDivide(arguments.group * problem.queries, kAttentionRows);
  arguments.chunks = std::max<int64_t>(CeilDivide(problem.value.columns, variant.width), 1);
  const int64_t units = problem.heads / arguments.group * arguments.row_tiles * arguments.chunks;

  // With few queries, blocks share the keys, so that the whole card reads them.
  constexpr int64_t kMostSplits = 32;
  const int64_t tiles =
      std::max<int64_t>(CeilDivide(problem.keys, AttentionKeys(ir::ByteSize(step.dtype))), 1);
  const int64_t wanted =
      step.is_causal ? 1
                     : std::clamp<int64_t>(2 * run.gpu().multiprocessors() / units, 1, kMostSplits);
  arguments.tiles_per_split = CeilDivide(tiles, wanted);
  arguments.splits = CeilDivide(tiles, arguments.tiles_per_split);
  arguments.blocks = units * arguments.splits;
  if (arguments.splits > 1) {
    arguments.tickets = static_cast<int64_t>(run.stream().tickets);
    arguments.partials = run.Scratch(arguments.blocks * kAttentionRows * (variant.width + 2) *
                                     ir::ByteSize(ir::ComputeType(step.dtype)));
  }
  run.Add(ForwardKernel(variant), arguments);
}

void AddBackward(const AttentionStep& step, const AttentionStep::Backward& backward,
                 const AttentionProblem& problem, const Variant& variant, Run& run) {
  const int64_t rows = problem.heads * problem.queries;
  AttendBackwardArguments arguments = {
      .blocks = CeilDivide(rows, kBlockThreads / kWarp),
      .problem = problem,
      .gradient = Bind(backward.gradient, problem.value.columns, 1, run),
      .forward_result = run.AddressOf(backward.forward_result),
      .row_dots = run.Scratch(rows * ir::ByteSize(ir::ComputeType(step.dtype))),
      .result = run.AddressOf(step.result)};
  run.Add(RowDotsKernel(variant), arguments);
  const auto blocks = [&](const HeadMatrices& x, int64_t own_rows) {
    return problem.heads / x.group * CeilDivide(own_rows, kAttentionRows) *
           CeilDivide(x.columns, variant.width);
  };
  arguments.query_blocks = blocks(problem.query, problem.queries);
  arguments.key_blocks = blocks(problem.key, problem.keys);
  arguments.blocks =
      arguments.query_blocks + arguments.key_blocks + blocks(problem.value, problem.keys);
  run.Add(BackwardKernel(variant), arguments);
}

// The keys and values of no query still have a gradient.
void AddZeros(BufferId result, Run& run) {
  run.Flush();
  TENUTO_CUDA(cuMemsetD32Async, run.AddressOf(result), 0, run.frame().Bytes(result) / 4,
              run.stream().handle);
}

}  // namespace

void Add(const AttentionStep& step, Run& run) {
  if (run.frame().Elements(step.result) == 0) return;
  if (run.Size(step.heads) == 0) return AddZeros(step.result, run);
  const AttentionProblem problem = Bind(step, run);
  const Variant& variant =
      VariantFor(step.dtype, std::max(problem.key.columns, problem.value.columns));
  if (step.backward) return AddBackward(step, *step.backward, problem, variant, run);
  AddForward(step, problem, variant, run);
}

// A head's width all but never changes, so unless it is a constant the first run decides.
std::vector<Builtin> KernelsOf(const AttentionStep& step, const Program& program) {
  const auto& width = program.tape.code()[step.width];
  const auto& value_width = program.tape.code()[step.value_width];
  if (width.op != symint::Tape::Op::kConstant || value_width.op != width.op) return {};
  const Variant& variant = VariantFor(step.dtype, std::max(width.a, value_width.a));
  return {step.backward ? BackwardKernel(variant) : ForwardKernel(variant)};
}

}  // namespace tenuto::runtime::cuda
