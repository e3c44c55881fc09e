#include <cstdint>
#include <utility>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tenuto/tenuto.h"
#include "tests/support/matchers.h"

namespace tenuto::test {
namespace {

using Tensors = std::vector<Tensor>;

TEST(TraceTest, RecordsAndCompilesOnceForEverySize) {
  const Tensor weight = "f32[1, 10]"_t;
  const TracedFunction scaled({{"x", kFloat32, {"n", 2}}},
                              [&](const Tensors& in) { return Tensors{(in[0] * weight).sum(1)}; });
  weight.zero_();
  sync();
  const Tensor first = "f32[[1, 2], [3, 4]]"_t, second = "f32[[5, 6]]"_t;
  reset_metrics();
  EXPECT_THAT(scaled({first})[0], Is("f32[21, 43]"));
  EXPECT_THAT(scaled({second})[0], Is("f32[65]"));
  EXPECT_EQ(metrics().compiles, 1);
  EXPECT_EQ(metrics().counter("aten::mul"), 0);
  EXPECT_THAT(scaled({first.t()})[0], Is("f32[31, 42]"));
}

TEST(TraceTest, UpdatesInPlaceOnlyWhatNoOneHolds) {
  const TracedFunction bump({{"x", kInt64, {"n"}}}, [](const Tensors& in) {
    in[0].narrow(0, 0, 1).add_(1);
    return in;
  });
  const Tensor held = "i64[0, 7]"_t;
  const Tensor pending = held * 2;
  Tensors state = bump({held});
  const void* place = state[0].const_data_ptr();
  state = bump(std::move(state));
  EXPECT_EQ(state[0].const_data_ptr(), place);
  const Tensor reader = state[0] + 0;
  state = bump(std::move(state));
  EXPECT_THAT(state[0], Is("i64[3, 7]"));
  EXPECT_THAT(reader, Is("i64[2, 7]"));
  EXPECT_THAT(held, Is("i64[0, 7]"));
  EXPECT_THAT(pending, Is("i64[0, 14]"));

  int64_t shared[] = {5};
  state = {from_blob(shared, {1}, kInt64)};
  EXPECT_THAT(bump(std::move(state))[0], Is("i64[6]"));
  EXPECT_EQ(shared[0], 5);
}

TEST(TraceTest, DrawsAnewOnEachCall) {
  const TracedFunction noise({}, [](const Tensors&) { return Tensors{rand({})}; });
  manual_seed(3);
  const float first = noise({})[0].item<float>();
  EXPECT_NE(noise({})[0].item<float>(), first);
  manual_seed(3);
  EXPECT_EQ(rand({}).item<float>(), first);
}

TEST(TraceTest, NamesAWrongArgument) {
  const TracedFunction pick({{"x", kFloat32, {"n"}}, {"i", kInt64, {"n"}}},
                            [](const Tensors& in) { return Tensors{in[0].gather(0, in[1])}; });
  EXPECT_FAILS(pick({"f32[1]"_t}), "run", "takes 2 arguments");
  EXPECT_FAILS(pick({"f32[1]"_t, "i64[0, 0]"_t}), "run", "i must be int64[n] with n = 1");
  EXPECT_FAILS(pick({"f32[1]"_t.requires_grad_(), "i64[0]"_t}), "run", "no gradient");
  EXPECT_FAILS(pick({"f32[1]"_t, "i64[4]"_t}), "gather", "out of bounds");
}

TEST(TraceTest, LosesNoGradientUnasked) {
  const Tensor weight = "f32[2]"_t.requires_grad_();
  const TensorFunction doubled = [&](const Tensors&) { return Tensors{weight * 2}; };
  EXPECT_FAILS(TracedFunction({}, doubled), "TracedFunction", "requires a gradient");
  const NoGradGuard no_grad;
  EXPECT_THAT(TracedFunction({}, doubled)({})[0], Is("f32[4]"));
}

TEST(TraceTest, DoesNotNest) {
  const std::vector<InputType> inputs = {{"x", kFloat32, {"n"}}};
  const TracedFunction inner(inputs, [](const Tensors& in) { return in; });
  EXPECT_FAILS(TracedFunction(inputs, inner), "run", "another trace");
}

}  // namespace
}  // namespace tenuto::test
