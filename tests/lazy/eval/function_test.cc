#include "lazy/eval/function.h"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "lazy/eval/foreign_arrays.h"
#include "lazy/tensor/record.h"
#include "runtime/devices.h"
#include "tenuto/tenuto.h"
#include "tests/support/matchers.h"

namespace tenuto::test {
namespace {

using lazy::Function;
using lazy::NewParameter;
using lazy::NewPlaceholder;
using testing::ElementsAre;

template <typename T>
Function::Input Lend(std::vector<T>& values, bool may_overwrite = false) {
  const auto bytes = static_cast<int64_t>(values.size() * sizeof(T));
  return {runtime::Borrow(values.data(), bytes), may_overwrite};
}

Tensor AsTensor(const Function::Output& output) {
  return from_blob(output.buffer->HostMemory(), output.sizes, output.dtype).clone();
}

std::vector<Function::Output> Call(const Function& function, const std::vector<int64_t>& parameters,
                                   const std::vector<Function::Input>& inputs) {
  return function.Run(parameters, inputs);
}

TEST(FunctionTest, ReplaysAtEverySizeOnOneCompilation) {
  const std::vector<SymInt> n = {NewParameter(false)};
  const Tensor x = NewPlaceholder({n[0], 2}, kFloat32), captured = "f32[10, 20]"_t;
  const Function function(n, {x}, {(x + captured).sum(0) * n[0], x[x > 2]});
  captured.zero_();
  sync();
  reset_metrics();
  std::vector<float> values = {1, 2, 3, 4, 5, 6};
  const auto one = Call(function, {1}, {Lend(values)}), three = Call(function, {3}, {Lend(values)});
  const auto none = Call(function, {0}, {Lend(values)});
  EXPECT_EQ(metrics().compiles, 1);
  EXPECT_EQ(metrics().executions, 3);
  EXPECT_THAT(AsTensor(one[0]), Is("f32[11, 22]"));
  EXPECT_THAT(AsTensor(three[0]), Is("f32[117, 216]"));
  EXPECT_THAT(AsTensor(three[1]), Is("f32[3, 4, 5, 6]"));
  EXPECT_THAT(none[1].sizes, ElementsAre(0));
  EXPECT_FAILS(Call(function, {4}, {Lend(values)}), "function", "smaller");
}

TEST(FunctionTest, NothingCanDependOnATracedValue) {
  const SymInt n = NewParameter(false);
  const Tensor x = NewPlaceholder({n}, kFloat32);
  EXPECT_FAILS(x.sum().item(), "item", "traced");
  EXPECT_THROW(static_cast<void>(static_cast<int64_t>(n + 1)), Error);
  EXPECT_NO_THROW(sync());
}

TEST(FunctionTest, OutputsShareNoMemoryButAnUpdateIsInPlace) {
  const Tensor x = NewPlaceholder({3}, kInt32), cache = NewPlaceholder({3}, kInt32);
  const Tensor updated = cache.clone();
  updated[1] = x[2];
  const Function function({}, {x, cache}, {x, x + 1, x + 1, updated});
  std::vector<int32_t> values = {1, 2, 3}, memory = {7, 8, 9};
  const auto kept = Call(function, {}, {Lend(values), Lend(memory)});
  EXPECT_NE(static_cast<const void*>(kept[0].buffer->HostView()), values.data());
  EXPECT_NE(kept[1].buffer, kept[2].buffer);
  EXPECT_THAT(AsTensor(kept[3]), Is("i32[7, 3, 9]"));
  EXPECT_THAT(memory, ElementsAre(7, 8, 9));
  const auto in_place = Call(function, {}, {Lend(values), Lend(memory, true)});
  EXPECT_EQ(static_cast<const void*>(in_place[3].buffer->HostView()), memory.data());
  EXPECT_THAT(memory, ElementsAre(7, 3, 9));
}

TEST(FunctionTest, ASizeComesFromATensor) {
  const Tensor x = NewPlaceholder({4}, kInt64);
  const SymInt stop = [&] {
    TENUTO_OP("item");
    return lazy::SizeFromTensor(x[0], /*may_be_negative=*/true);
  }();
  const Function function({}, {x}, {x.slice(0, 1, stop)});
  std::vector<int64_t> values = {2, 5, 6, 7};
  EXPECT_THAT(AsTensor(Call(function, {}, {Lend(values)})[0]), Is("i64[5]"));
  values[0] = -1;
  EXPECT_THAT(AsTensor(Call(function, {}, {Lend(values)})[0]), Is("i64[5, 6]"));
}

TEST(ExchangeTest, AnImportIsReadInPlaceAndWrittenThrough) {
  std::vector<int32_t> memory = {1, 2, 3, 4, 5, 6};
  const Tensor reversed = lazy::FromForeign({&memory[5], kInt32, {3}, {-2}});
  const Tensor pending = reversed * 10, copy = reversed.clone(),
               whole = zeros({3}, kInt32).copy_(reversed);
  reversed.add_(1);
  EXPECT_THAT(memory, ElementsAre(1, 3, 3, 5, 5, 7));
  memory[5] = 0;
  EXPECT_THAT(pending, Is("i32[60, 40, 20]"));
  EXPECT_THAT(copy, Is("i32[6, 4, 2]"));
  EXPECT_THAT(whole, Is("i32[6, 4, 2]"));
  EXPECT_THAT(reversed + 0, Is("i32[0, 5, 3]"));
  EXPECT_EQ(lazy::ToForeign(reversed).first, &memory[5]);
}

TEST(ExchangeTest, AReadOnlyImportRefusesWrites) {
  float memory[2] = {1, 2};
  const Tensor tensor =
      lazy::FromForeign({memory, kFloat32, {2}, {1}, nullptr, /*is_read_only=*/true});
  EXPECT_FAILS(tensor.mul_(2), "mul_", "read-only");
  EXPECT_THAT(tensor, Is("f32[1, 2]"));
}

}  // namespace
}  // namespace tenuto::test
