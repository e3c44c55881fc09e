#include "lazy/compile/self_check.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <random>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/strings/str_cat.h"
#include "base/locks.h"
#include "codegen/compile.h"
#include "ir/interpreter/interpreter.h"
#include "ir/text/text.h"
#include "lazy/compile/disk_cache.h"
#include "numerics/functions.h"
#include "runtime/cuda/cuda_device.h"
#include "runtime/executor.h"
#include "tenuto/error.h"

namespace tenuto::lazy {
namespace {

using enum ir::OpClass;

struct Family {
  std::string_view name;
  bool (*is_for)(const ir::Node& node);
  std::string_view example;  // a canonical graph of fixed sizes
  double tolerance = 1e-5;   // as a share of a result's largest element
};

bool IsFft(const ir::Node& node) {
  return node.attrs.call().function <= static_cast<int32_t>(numerics::Function::kInverseRealFft);
}

// The products that attention takes on tensor cores have weights of eight bits.
constexpr double kBFloat16Tolerance = 2e-2;

constexpr Family kFamilies[] = {
    {"elementwise", [](const ir::Node& node) { return node.kind.is(kElementwise); }, R"(
      %x = prim::input() {0} : bf16[9, 72]
      %wide = aten::to(%x) : f32[9, 72]
      %grown = aten::exp(%wide) : f32[9, 72]
      %y = aten::mul(%grown, %wide) : f32[9, 72]
      %turned = prim::view(%x) {1} [i1, i0] : bf16[72, 9]
      return %y, %turned)"},
    {"reduction", [](const ir::Node& node) { return node.kind.is(kReduction); }, R"(
      %x = prim::input() {0} : f32[3, 2100]
      %rows = aten::sum(%x) {0, 1} : f32[3]
      %columns = aten::amax(%x) {0, 0} : f32[2100]
      return %rows, %columns)"},
    {"scan", [](const ir::Node& node) { return node.kind.is(kScan); }, R"(
      %x = prim::input() {0} : f32[2, 700]
      %y = aten::cumsum(%x) {1} : f32[2, 700]
      return %y)"},
    {"scatter", [](const ir::Node& node) { return node.kind == prim::scatter; }, R"(
      %x = prim::input() {0} : f32[7, 8]
      %values = prim::input() {1} : f32[90, 8]
      %places = prim::input() {2} : i64[90, 8]
      %y = prim::scatter(%x, %values, %places) {0, 1, -1, 1} : f32[7, 8] from aten::index_add
      return %y)"},
    {"product", [](const ir::Node& node) { return node.kind == aten::matmul; }, R"(
      %x = prim::input() {0} : f32[2, 256]
      %weight = prim::input() {1} : bf16[24, 256]
      %turned = prim::view(%weight) {1} [i1, i0] : bf16[256, 24]
      %wide = aten::to(%turned) : f32[256, 24]
      %y = aten::matmul(%x, %wide) : f32[2, 24]
      return %y)"},
    {"attention", [](const ir::Node& node) { return node.kind == prim::attention; }, R"(
      %q = prim::input() {0} : bf16[1, 1, 70, 64]
      %kv = prim::input() {1} : bf16[1, 1, 70, 64]
      %scale = prim::constant() : f32[] = 0.015625
      %all = prim::attention(%q, %kv, %kv, %scale) {1, 0} : f32[1, 1, 70, 66]
      %y = prim::view(%all) [i0, i1, i2, i3] : f32[1, 1, 70, 64]
      return %y)",
     kBFloat16Tolerance},
    {"attention's backward",
     [](const ir::Node& node) { return node.kind == prim::attention_backward; }, R"(
      %q = prim::input() {0} : bf16[1, 1, 40, 64]
      %kv = prim::input() {1} : bf16[1, 1, 40, 64]
      %scale = prim::constant() : f32[] = 0.015625
      %all = prim::attention(%q, %kv, %kv, %scale) {1, 0} : f32[1, 1, 40, 66]
      %gradients = prim::attention_backward(%q, %kv, %kv, %scale, %all, %q) {1, 0} : f32[7680]
      return %gradients)",
     kBFloat16Tolerance},
    {"sort", [](const ir::Node& node) { return node.kind == prim::argsort; }, R"(
      %x = prim::input() {0} : f32[2, 300]
      %count = prim::size_value() : size = 300
      %y = prim::argsort(%x, %count) {0} : i64[2, 300]
      return %y)"},
    {"compaction", [](const ir::Node& node) { return node.kind == aten::nonzero; }, R"(
      %x = prim::input() {0} : bool[5, 600]
      %y = aten::nonzero(%x) : i64[u0, 2]
      return %y)"},
    {"FFT", [](const ir::Node& node) { return node.kind == prim::call && IsFft(node); }, R"(
      %x = prim::input() {0} : f32[2, 48, 1, 1]
      %length = prim::size_value() : size = 50
      %y = prim::call(%x, %length) {1, 0} : f32[2, 50]
      return %y)"},
    {"factorisation", [](const ir::Node& node) { return node.kind == prim::call && !IsFft(node); },
     R"(
      %x = prim::input() {0} : f32[2, 9, 5, 1]
      %length = prim::size_value() : size = 50
      %y = prim::call(%x, %length) {7, 0} : f32[2, 50]
      return %y)"},
};

// Small whole numbers, so that sums are exact in any order, and integers can be indices.
std::vector<ir::Array> InputsOf(const ir::Graph& example) {
  std::minstd_rand random;
  std::vector<ir::Array> inputs;
  for (const ir::Node& node : example.nodes) {
    if (node.kind != prim::input) continue;
    ir::Array& input = inputs.emplace_back(node.type.dtype);
    int64_t count = 1;
    for (const ir::Expr& size : node.type.dims) count *= input.sizes.emplace_back(size.constant());
    input.data.resize(count * ir::ByteSize(input.dtype));
    const int least = ir::IsFloat(input.dtype) ? -3 : 0;
    for (int64_t i = 0; i < count; ++i) {
      const ir::Bits value = ir::FromDouble(least + static_cast<int>(random() % 7), kFloat64);
      ir::StoreElement(input.data.data(), i, input.dtype, ir::Cast(value, kFloat64, input.dtype));
    }
  }
  return inputs;
}

bool IsNear(const runtime::Buffer& got, const ir::Array& expected, double tolerance) {
  if (std::cmp_less(got.size(), expected.data.size())) return false;
  const auto at = [&](const std::byte* data, int64_t i) {
    return ir::ToDouble(ir::LoadElement(data, i, expected.dtype), expected.dtype);
  };
  const int64_t count = std::ssize(expected.data) / ir::ByteSize(expected.dtype);
  double largest = 0;
  for (int64_t i = 0; i < count; ++i) {
    largest = std::max(largest, std::abs(at(expected.data.data(), i)));
  }
  const std::byte* data = got.HostView();
  for (int64_t i = 0; i < count; ++i) {
    const double error = std::abs(at(data, i) - at(expected.data.data(), i));
    if (std::isnan(error) || error > tolerance * largest) return false;
  }
  return true;
}

bool GivesRightAnswers(const runtime::Executable& executable, const ir::Graph& example,
                       double tolerance) {
  const std::vector<ir::Array> inputs = InputsOf(example);
  std::vector<runtime::BufferPtr> buffers;
  buffers.reserve(inputs.size());
  runtime::Arguments arguments;
  for (const ir::Array& input : inputs) {
    buffers.push_back(CopyOf(executable.device(), input.data.data(), std::ssize(input.data)));
    arguments.inputs.push_back({&buffers.back(), /*is_donated=*/false});
  }
  runtime::Results results;
  Execute(executable, arguments, results);
  return !results.has_failed() &&
         std::ranges::equal(results.outputs, ir::Interpret(example, inputs, {}, {}),
                            [&](const runtime::BufferPtr& got, const ir::Array& expected) {
                              return IsNear(*got, expected, tolerance);
                            });
}

// The example's program is put in the disk cache only once it has passed.
void Check(const Family& family, runtime::Device& gpu) {
  const std::string card = runtime::cuda::KindOf(gpu);
  const std::string key = absl::StrCat("self-check of ", family.name, " on ", card);
  bool has_passed = false;
  LoadFromDisk(key, gpu.target(), [&](const auto& /*compiled*/) {
    has_passed = true;
    return nullptr;
  });
  if (has_passed) return;

  const ir::Graph example = ir::Parse(absl::StrCat("tenuto.ir 1 canonical", family.example));
  std::vector<ir::OpKind> origins;
  origins.reserve(example.size());
  for (const ir::Node& node : example.nodes) origins.push_back(node.kind);
  const auto compiled =
      codegen::Compile(example, origins, codegen::TargetNamed(gpu.target())).compiled;
  if (!GivesRightAnswers(*gpu.Load(compiled, nullptr), example, family.tolerance)) {
    throw Error(absl::StrCat("cuda: the self-check of the ", family.name,
                             " kernels gives a wrong answer on ", card, ", so they are not used"));
  }
  SaveToDisk(key, gpu.target(), *compiled);
}

}  // namespace

void CheckGpuFor(const ir::Graph& graph, runtime::Device& gpu) {
  static absl::NoDestructor<std::set<std::pair<const runtime::Device*, const Family*>>> passed;
  const std::scoped_lock lock(base::MutexOf(base::Lock::kSelfCheck));
  for (const Family& family : kFamilies) {
    if (passed->contains({&gpu, &family}) || std::ranges::none_of(graph.nodes, family.is_for)) {
      continue;
    }
    Check(family, gpu);
    passed->emplace(&gpu, &family);
  }
}

}  // namespace tenuto::lazy
