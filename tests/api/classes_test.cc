// The public names that are not ops, used as a user's program would.

#include <array>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <type_traits>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tenuto/tenuto.h"
#include "tests/support/gguf_sample.h"
#include "tests/support/scratch.h"

namespace tenuto {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string Printed(const auto& value) { return (std::ostringstream() << value).str(); }

TEST(ClassesTest, Devices) {
  const Device gpu("cuda:1");
  EXPECT_EQ(gpu, Device(kCUDA, 1));
  EXPECT_EQ(gpu.type(), DeviceType::kCUDA);
  EXPECT_EQ(gpu.index(), 1);
  EXPECT_EQ(gpu.str(), "cuda:1");
  EXPECT_EQ(Printed(get_default_device()), "cpu");
  use_deterministic_algorithms(false);
  cuda::empty_cache();
  const Tensor x = ones({2});
  EXPECT_FALSE(x.is_cuda());
  EXPECT_EQ(x.to(kCPU, kInt32).cpu().device(), kCPU);
  EXPECT_EQ(cuda::is_available(), cuda::device_count() > 0);
  if (!cuda::is_available()) {
    EXPECT_THROW(x.cuda(), Error);
  }
}

TEST(ClassesTest, Dtypes) {
  using enum ScalarType;
  const std::array<Dtype, 10> all = {Bool, Byte, Char,     Short, Int,
                                     Long, Half, BFloat16, Float, Double};
  EXPECT_THAT(all, ElementsAre(kBool, kUInt8, kInt8, kInt16, kInt32, kInt64, kFloat16, kBFloat16,
                               kFloat32, kFloat64));
  EXPECT_THAT(all, ElementsAre(kBool, kByte, kChar, kShort, kInt, kLong, kHalf, kBFloat16, kFloat,
                               kDouble));
  EXPECT_EQ(Printed(kFloat32), "float32");
  EXPECT_EQ(tenuto::Half(1).x, 0x3c00);
  EXPECT_EQ(static_cast<float>(tenuto::Half(2)) + static_cast<float>(tenuto::BFloat16(257)), 258);
}

TEST(ClassesTest, ScalarsAndOperands) {
  const Scalar two = 2.0;
  EXPECT_EQ(two.type(), kFloat64);
  EXPECT_TRUE(two.isFloatingPoint() && !two.isBoolean() && !two.isIntegral(true) && two.toBool());
  EXPECT_EQ(two.toInt() + two.toLong() + two.toFloat() + two.toDouble() + two.to<int8_t>(), 10);
  const Tensor x = ones(3);
  EXPECT_TRUE(Operand(x).is_tensor() && Operand(x).tensor().is_alias_of(x));
  EXPECT_EQ(Operand(3).scalar().toInt(), 3);
}

TEST(ClassesTest, Sizes) {
  SymInt n = nonzero(arange(8)).size(0);
  EXPECT_TRUE(n.is_symbolic());
  ((((n += 3) -= 1) *= 4) /= 2) %= 11;
  EXPECT_EQ(static_cast<int64_t>((-n + 20 - 1) * 2 / 3 % 5), 3);
  EXPECT_TRUE(n == 7 && n != 1 && n < 8 && n <= 7 && n > 6 && n >= 7);
  EXPECT_EQ(Printed(n.min(5).max(6)), "6");
  EXPECT_THAT(ArrayRef<int64_t>({1, 2}).vec(), ElementsAre(1, 2));
  EXPECT_TRUE(SymIntArrayRef().empty());
  EXPECT_EQ(SymIntArrayRef({n, 2}).vec().size(), SymIntArrayRef({n, 2})[1]);
  const IntArray sizes = ones({2, 3}).sizes();
  EXPECT_TRUE(sizes.equals({2, 3}) && sizes == IntArrayRef(sizes.vec()));
  EXPECT_EQ(Printed(sizes), "[2, 3]");
}

TEST(ClassesTest, TensorsAndTheirMemory) {
  std::vector<float> memory = {1, 2, 3, 4};
  int deletions = 0;
  const auto deleter = [&](void*) { ++deletions; };
  EXPECT_EQ(from_blob(memory.data(), {4}, deleter, kFloat32)[3].item<float>(), 4);
  EXPECT_EQ(from_blob(memory.data(), {2}, {2}, deleter, kFloat32)[1].item().toInt(), 3);
  EXPECT_EQ(deletions, 2);
  EXPECT_TRUE(equal(from_blob(memory.data(), {4}, kFloat32), tensor(memory, kFloat32)));

  const Tensor x = from_blob(memory.data(), {2, 2}, {1, 2}, kFloat32);
  x[0] = 5;
  x[1] = x[0];
  EXPECT_THAT(memory, testing::Each(5));
  EXPECT_TRUE(x.defined() && x.is_floating_point() && !x.is_contiguous());
  EXPECT_EQ(x.scalar_type(), x.dtype());
  EXPECT_EQ(x.numel() * x.element_size(), 16);
  EXPECT_EQ(x.sym_sizes().size(), x.dim());
  EXPECT_THAT(x.strides(), ElementsAre(x[1].storage_offset(), x.stride(1)));
  EXPECT_EQ(x.data_ptr<float>(), x.const_data_ptr<float>());
  EXPECT_EQ(x.data_ptr(), x.const_data_ptr());
  EXPECT_THAT(Printed(x), HasSubstr("5"));
}

TEST(ClassesTest, Errors) {
  static_assert(std::is_base_of_v<std::runtime_error, Error>);
  EXPECT_THROW(ones(2).size(1), IndexError);
  EXPECT_THROW((arange(1) % arange(1)).item(), ZeroDivisionError);
  EXPECT_THROW(ones(int64_t{1} << 50).const_data_ptr(), OutOfMemoryError);
}

TEST(ClassesTest, Gradients) {
  const Tensor x = tensor(3.0).requires_grad_(true);
  EXPECT_TRUE(x.requires_grad() && x.is_leaf() && !x.detach().requires_grad());
  (x * x).backward();
  (x * x).backward(tensor(2.0), false, false);
  EXPECT_EQ(x.grad().item<int>(), 18);
  x.mutable_grad() = Tensor();
  EXPECT_EQ(autograd::grad(x * x, x, tensor(2.0), true, false, false)[0].item<int>(), 12);
  {
    const NoGradGuard off;
    EXPECT_FALSE(GradMode::is_enabled());
    const AutoGradMode on(true);
    GradMode::set_enabled(false);
  }
  EXPECT_TRUE(GradMode::is_enabled());
}

TEST(ClassesTest, Optimisers) {
  const Tensor x = tensor(3.0).requires_grad_();
  optim::SGD plain({x},
                   optim::SGDOptions(1).momentum(0).dampening(0).weight_decay(0).nesterov(false));
  optim::AdamW adam(
      {x}, optim::AdamWOptions(1).betas(optim::AdamWOptions::Betas(0, 0)).eps(0).weight_decay(0));
  plain.defaults().lr(adam.defaults().lr() / 4);
  for (optim::Optimizer* optimizer : std::vector<optim::Optimizer*>{&plain, &adam}) {
    optimizer->zero_grad(true);
    (optimizer->parameters()[0] * 2).backward();
    optimizer->step();
  }
  EXPECT_EQ(x.item<float>(), 3 - 0.5 - 1);
}

TEST(ClassesTest, SettingsAndMetrics) {
  set_num_threads(get_num_threads() + 1);
  sync();
  reset_metrics();
  set_run_at_once(true);
  const Tensor x = tensor({1, 2}).cumprod(0);
  set_run_at_once(false);
  const Metrics m = metrics();
  EXPECT_EQ(m.counter("aten::cumprod"), m.counters.at("aten::cumprod"));
  EXPECT_THAT((std::array{m.compiles, m.executions, m.kernels_compiled, m.kernel_launches}),
              testing::Each(1));
  EXPECT_EQ(m.cache_loads + m.specializations + m.fallbacks + m.cuts + m.memory_cuts, 0);
  EXPECT_GT(m.compile_seconds, 0);
}

TEST(ClassesTest, DumpsAndProfiles) {
  const Tensor x = tensor({1.0, 2.0}).exp();
  for (const Stage stage : {Stage::kRecorded, Stage::kCanonical, Stage::kKernels, Stage::kLlvmIr,
                            Stage::kAssembly, Stage::kGraphviz}) {
    EXPECT_THAT(dump_ir(TensorList(x), stage), HasSubstr("exp"));
  }
  start_profile();
  EXPECT_THAT(explain([&] { x.const_data_ptr(); }), HasSubstr("const_data_ptr"));
  const Profile profile = stop_profile();
  const KernelProfile& kernel = profile.kernels().at(0);
  EXPECT_THAT(kernel.ops, ElementsAre("exp"));
  EXPECT_EQ(kernel.launches + kernel.bytes + kernel.flops, 1 + 16 + 2);
  EXPECT_EQ(kernel.work_seconds, kernel.longest_path_seconds);  // one task
  EXPECT_GE(kernel.seconds, 0);
  EXPECT_THAT(profile.table(), HasSubstr(kernel.name));
  EXPECT_THAT(profile.chrome_trace(), HasSubstr(kernel.name));
}

TEST(ClassesTest, TheGenerator) {
  manual_seed(5);
  const std::string state = get_rng_state();
  const Tensor first = rand({9});
  set_rng_state(state);
  EXPECT_TRUE(equal(rand({9}), first));
  EXPECT_EQ(initial_seed(), 5);
}

TEST(ClassesTest, Files) {
  const std::filesystem::path path = test::ScratchFolder() / "file";
  const Tensor x = tensor({1.0, 2.0});
  save_npy(path, x);
  EXPECT_TRUE(equal(load_npy(path), x));
  EXPECT_TRUE(equal(map_npy(path), x));
  save_safetensors(path, {{"x", x}}, {{"key", "text"}}, 100);
  EXPECT_TRUE(equal(load_safetensors(path).at("x"), x));
  EXPECT_TRUE(equal(map_safetensors(path).at("x"), x));

  const TensorFunction doubled = [](const std::vector<Tensor>& in) {
    return std::vector{in[0] * 2};
  };
  export_function(path, {InputType{"x", kFloat32, {Dim("n").between(1, 9).such_as(3)}}}, doubled);
  const ExportedFunction function(path);
  const Dim dim = function.inputs()[0].dims[0];
  EXPECT_THAT((std::array{dim.min, dim.example, dim.max}), ElementsAre(1, 3, 9));
  const Array result =
      function.run({{.dtype = kFloat32, .sizes = {2}, .data = x.const_data_ptr()}})[0];
  EXPECT_NE(result.owner, nullptr);
  EXPECT_EQ(static_cast<const float*>(result.data)[1], 4);
  EXPECT_TRUE(equal(call(function, x)[0], x * 2));
  EXPECT_TRUE(equal(call(ExportedFunction::map(path), x)[0], x * 2));
}

TEST(ClassesTest, Gguf) {
  const std::filesystem::path path = test::ScratchFolder() / "sample.gguf";
  std::ofstream(path) << test::SampleGguf();
  const GgufFile file = load_gguf(path);
  const GgufValue& name = file.metadata.at("name");
  EXPECT_EQ(std::get<std::string>(name.value), "sample");
  const GgufTensor& block = file.tensors.at("block");
  EXPECT_EQ(block.type, "Q8_0");
  EXPECT_EQ(block.data.dtype(), kUInt8);
  EXPECT_THAT(block.sizes(), ElementsAre(1, 32));
  EXPECT_EQ(block.dequantize().max().item<float>(), 3);
}

TEST(ClassesTest, ATracedFunction) {
  const TracedFunction doubled({{"x", kFloat32, {"n"}}}, [](const std::vector<Tensor>& in) {
    return std::vector{in[0] * 2};
  });
  EXPECT_TRUE(equal(doubled({tensor({1.0, 2.0})})[0], tensor({2.0, 4.0})));
}

}  // namespace
}  // namespace tenuto
