#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "files/container.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "runtime/cpu/isa.h"
#include "tenuto/tenuto.h"
#include "tests/support/matchers.h"
#include "tests/support/scratch.h"

namespace tenuto::test {
namespace {

using Tensors = std::vector<Tensor>;

class ExportTest : public testing::Test {
 protected:
  Tensors Model(const Tensors& in) const {
    const Tensor scores = softmax(linear(in[0], weight_) + in[1].unsqueeze(1), -1);
    return {scores, nonzero(scores > 0.5), in[0]};
  }

  void Export() const {
    export_function(path_, {{"x", kFloat32, {Dim("n").between(0, 99), 2}}, {"y", kFloat32, {"n"}}},
                    [&](const Tensors& in) { return Model(in); });
  }

  void ExpectSameAsModel(const ExportedFunction& function, int64_t n) const {
    const Tensors in = {MakeTensor(kFloat32, {2, n}, {1, -2, 0.5}).t(),
                        MakeTensor(kFloat32, {n}, {3})};
    const Tensors got = call(function, in), want = Model(in);
    ASSERT_EQ(got.size(), want.size());
    for (size_t i = 0; i < got.size(); ++i) EXPECT_THAT(got[i], IsNear(Interpreted(want[i])));
  }

  const std::filesystem::path path_ = ScratchFolder() / "f.tenuto";
  const Tensor weight_ = "f32[[1, 2], [0, -1], [3, 1]]"_t * 0.5;
};

TEST_F(ExportTest, DrawsWhatItsOpsWouldHaveDrawn) {
  const TensorFunction noisy = [](const Tensors& in) {
    randn({3});  // takes a key, though nothing uses it
    return Tensors{dropout(in[0], 0.5, true) + rand({}), randperm(in[0].size(0))};
  };
  export_function(path_, {{"x", kFloat32, {"n"}}}, noisy);
  const ExportedFunction function(path_);
  const Tensor x = ones({40});
  manual_seed(3);
  const Tensors first = call(function, x), second = call(function, x);
  EXPECT_FALSE(equal(first[1], second[1]));
  manual_seed(3);
  for (const Tensors& got : {first, second}) {
    const Tensors want = noisy({x});
    EXPECT_THAT(got[0], Is(Interpreted(want[0])));
    EXPECT_THAT(got[1], Is(Interpreted(want[1])));
  }
}

TEST_F(ExportTest, RunsAtAnySizeWithTheWeightsOfThatMoment) {
  Export();
  const ExportedFunction function(path_);
  for (const int64_t n : {5, 0, 1, 2, 99}) ExpectSameAsModel(function, n);
  weight_.zero_();
  EXPECT_THAT(call(function, {"f32[[9, 0]]"_t, "f32[0]"_t})[1], Is("i64[[0, 2]]"));
  EXPECT_EQ(function.inputs().at(0).dims.at(0).name, "n");
}

TEST_F(ExportTest, CompilesAgainOnlyForANarrowerProcessor) {
  Export();
  const runtime::Isa widest = runtime::ActiveIsa();
  for (const runtime::Isa isa : runtime::SupportedIsas()) {
    runtime::SetActiveIsa(isa);
    reset_metrics();
    const ExportedFunction function(path_);
    EXPECT_EQ(metrics().compiles, isa == widest ? 0 : 1);
    ExpectSameAsModel(function, 7);
  }
}

TEST_F(ExportTest, ChecksItsArguments) {
  Export();
  const ExportedFunction f(path_);
  const Tensor x = "f32[[1, 2]]"_t, y = "f32[1]"_t;
  EXPECT_FAILS(call(f, {x}), "run", "takes 2 arguments, not 1");
  EXPECT_FAILS(call(f, {x.to(kFloat64), y}), "run",
               "x must be float32[n, 2], but is float64[1, 2]");
  EXPECT_FAILS(call(f, {x.t(), y}), "run", "x must be float32[n, 2], but is float32[2, 1]");
  EXPECT_FAILS(call(f, {x, "f32[1, 2]"_t}), "run", "y must be float32[n] with n = 1");
  EXPECT_FAILS(call(f, {zeros({100, 2}), y}), "run", "with n from 0 to 99");
}

TEST_F(ExportTest, ReportsWhatTheOpsDemand) {
  export_function(path_, {{"i", kInt64, {Dim("n").such_as(3)}}}, [&](const Tensors& in) {
    return Tensors{embedding(weight_, in[0].reshape({-1, 3}))};
  });
  const ExportedFunction f(path_);
  EXPECT_FAILS(call(f, {"i64[0, 1]"_t}), "reshape", "");
  EXPECT_FAILS(call(f, {"i64[0, 1, 3]"_t}), "embedding", "index 3 is out of bounds");
  const auto reads = [](const Tensors& in) { return Tensors{in[0] * in[0].sum().item()}; };
  EXPECT_FAILS(export_function(path_, {{"x", kFloat32, {"n"}}}, reads), "item", "not known");
}

TEST_F(ExportTest, RefusesAWriteToACapturedTensorAndKeepsIt) {
  const Tensor state = "f32[1, 2]"_t, row = state[0];
  const std::vector<InputType> inputs = {{"x", kFloat32, {2}}};
  const auto adds = [&](const Tensors& in) { return Tensors{state.add_(in[0])}; };
  const auto counts = [&](const Tensors& in) { return Tensors{in[0] * state[1].add_(1)}; };
  const auto clears = [&](const Tensors& in) { return Tensors{in[0] * row.zero_()}; };
  EXPECT_FAILS(export_function(path_, inputs, adds), "add_", "from outside");
  EXPECT_FAILS(export_function(path_, inputs, counts), "add_", "from outside");
  EXPECT_FAILS(export_function(path_, inputs, clears), "zero_", "from outside");
  export_function(path_, inputs,
                  [&](const Tensors& in) { return Tensors{state.clone().add_(in[0].mul_(2))}; });
  EXPECT_THAT(call(ExportedFunction(path_), {"f32[10, 20]"_t})[0], Is("f32[21, 42]"));
  EXPECT_THAT(state.add_(1), Is("f32[2, 3]"));
}

TEST_F(ExportTest, RefusesToCutAGradient) {
  export_function(path_, {{"x", kFloat32, {1}}}, [](const Tensors& in) { return Tensors{-in[0]}; });
  const Tensor x = "f32[3]"_t.requires_grad_();
  EXPECT_FAILS(call(ExportedFunction(path_), {x}), "run", "no gradient");
  const NoGradGuard no_grad;
  EXPECT_THAT(call(ExportedFunction(path_), {x})[0], Is("f32[-3]"));
}

TEST_F(ExportTest, ReportsADemandThatNoOneOpMakes) {
  const std::vector<InputType> inputs = {{"x", kFloat32, {Dim("n").such_as(1)}},
                                         {"y", kFloat32, {Dim("m").such_as(1)}}};
  export_function(path_, inputs, [](const Tensors& in) {
    const Tensor sum = in[0] + in[1];
    return Tensors{sum, stack({in[0], in[1]})};
  });
  EXPECT_FAILS(call(ExportedFunction(path_), {"f32[1, 2]"_t, "f32[1, 2, 3]"_t}), "run",
               "the sizes 3 and 2 must be equal");
}

TEST_F(ExportTest, ChecksumsEveryPieceOfLargeWeights) {
  constexpr int64_t kCount = 1'300'001;
  const Tensor table = arange(kCount, kInt32);
  export_function(path_, {{"i", kInt64, {"n"}}},
                  [&](const Tensors& in) { return Tensors{table.index_select(0, in[0])}; });
  for (const ExportedFunction& f : {ExportedFunction(path_), ExportedFunction::map(path_)}) {
    EXPECT_THAT(call(f, {"i64[1, 524288, 1300000]"_t})[0], Is("i32[1, 524288, 1300000]"));
  }
  const std::string whole = ReadFile(path_);
  for (const size_t from_end : {100, 2'000'000, 5'000'000}) {
    std::string damaged = whole;
    damaged[whole.size() - from_end] ^= 1;
    EXPECT_FAILS(ExportedFunction(WriteFile(path_, damaged)), path_.native(),
                 "weights are damaged");
  }
}

TEST_F(ExportTest, RefusesDamagedFiles) {
  Export();
  const std::string whole = ReadFile(path_);
  const auto open = [&](const std::string& bytes) {
    return ExportedFunction(WriteFile(path_, bytes));
  };
  for (const size_t size : {size_t{5}, size_t{20}, whole.size() / 2, whole.size() - 1}) {
    EXPECT_FAILS(open(whole.substr(0, size)), path_.native(), "cut off");
  }
  EXPECT_FAILS(open(std::string(whole).replace(500, 4, "????")), path_.native(), "damaged");
  EXPECT_FAILS(open(std::string(whole).replace(16, 1, "9")), path_.native(), "version 9");
  const std::string fraction = R"({"outputs": [{"rank": 1e30}]})";
  EXPECT_FAILS(open(files::ContainerPreamble({"tenuto.function", 1}, fraction, 0)), path_.native(),
               "not a 64-bit integer");
  const std::string crowd = "[" + absl::StrJoin(std::vector<std::string>(600'000, "{}"), ",") + "]";
  EXPECT_FAILS(open(files::ContainerPreamble({"tenuto.function", 2}, crowd, 0)), path_.native(),
               "objects and lists");
  EXPECT_FAILS(open("hello"), path_.native(), "not a tenuto.function file");
}

}  // namespace
}  // namespace tenuto::test
