// Views of another dtype. The expected bits are IEEE 754's, low bytes first.

#include <cstdint>
#include <vector>

#include "gtest/gtest.h"
#include "tenuto/tenuto.h"
#include "tests/support/engines.h"
#include "tests/support/matchers.h"
#include "tests/support/scratch.h"

namespace tenuto::test {
namespace {

using DtypeViewTest = EngineTest;
TENUTO_ON_EVERY_ENGINE(DtypeViewTest);

// An op on the view, so that compiled code has to compute it.
Tensor Computed(const Tensor& view) { return flip(flip(view, 0), 0); }

TEST_P(DtypeViewTest, ShowsTheSameBytes) {
  const Tensor x = "f32[1, -2]"_t;
  EXPECT_THAT(Computed(x.view(kInt32)), Is("i32[1065353216, -1073741824]"));
  EXPECT_THAT(Computed(x.view(kUInt8)), Is("u8[0, 0, 128, 63, 0, 0, 0, 192]"));
  EXPECT_THAT(Computed(x.view(kBFloat16)), Is("bf16[0, 1, 0, -2]"));
  EXPECT_THAT(Computed("i8[0, 60, 0, -64]"_t.view(kFloat16)), Is("f16[1, -2]"));
  EXPECT_THAT(Computed("i16[-1, 1, 0, 0]"_t.view(kInt64)), Is("i64[131071]"));
  EXPECT_THAT(Computed("bool[1, 0]"_t.view(kInt16)), Is("i16[1]"));
  EXPECT_THAT("f64(1)"_t.view(kInt64) + 0, Is("i64(4607182418800017408)"));
}

TEST_P(DtypeViewTest, EveryPatternSurvivesARoundTrip) {
  const Tensor all = arange(-32768, 32768).to(kInt16);
  for (const ScalarType dtype : {kUInt8, kInt8, kFloat16, kBFloat16, kInt32, kFloat32, kFloat64}) {
    EXPECT_THAT((Computed(all.view(dtype)).view(kInt16) == all).all(), Is("bool(1)")) << dtype;
  }
}

TEST_P(DtypeViewTest, EveryPatternSurvivesInAFloatStorage) {
  const Tensor all = arange(-32768, 32768).to(kInt16);
  for (const ScalarType dtype : {kFloat16, kBFloat16}) {
    const Tensor stored = zeros({65537}, dtype);
    stored.view(kInt16).narrow(0, 1, 65536).copy_(all);
    stored.view(kInt16)[0].fill_(32000);
    const Tensor moved = cat({stored.narrow(0, 1, 65536), stored.narrow(0, 0, 1)}).view(kInt16);
    EXPECT_THAT((moved == cat({all, "i16[32000]"_t})).all(), Is("bool(1)")) << dtype;
  }
  EXPECT_THAT(Computed("u8[0, 7]"_t.view(kBool).view(kInt8)), Is("i8[0, 7]"));
  EXPECT_THAT("u8[0, 7]"_t.view(kBool).narrow(0, 1, 1).view(kInt8), Is("i8[7]"));
}

TEST_P(DtypeViewTest, WritesGoBothWays) {
  const Tensor x = "f32[[1, 2], [3, 4]]"_t, bytes = x.view(kUInt8), pairs = x.view(kInt64);
  bytes[1][3].bitwise_xor_(128);
  EXPECT_THAT(x, Is("f32[[1, 2], [-3, 4]]"));
  pairs[0].fill_(1065353216);
  EXPECT_THAT(x, Is("f32[[1, 0], [-3, 4]]"));
  x.view(kInt32).t()[1].add_(1 << 23);
  x[0].zero_();
  EXPECT_THAT(x, Is("f32[[0, 0], [-3, 8]]"));
  EXPECT_THAT(bytes[0].sum(), Is("i64(0)"));
}

TEST_P(DtypeViewTest, BoolsHoldWhatIsWrittenThroughAnotherDtype) {
  const Tensor mask = "f32[1, -2, 3, -4]"_t > 0, tail = mask.narrow(0, 2, 2);
  const Tensor signs = mask.view(kInt8);
  signs.mul_(2).sub_(1);
  EXPECT_THAT(signs, Is("i8[1, -1, 1, -1]"));
  signs[2].zero_();
  EXPECT_THAT(tail.to(kInt32), Is("i32[0, 1]"));
  tail[0].fill_(true);
  mask[0].fill_(false);
  EXPECT_THAT(signs, Is("i8[0, -1, 1, -1]"));
  tail.view(kInt16).fill_(512);
  EXPECT_THAT(signs, Is("i8[0, -1, 0, 2]"));
  EXPECT_THAT(mask.sum(), Is("i64(2)"));
}

TEST_P(DtypeViewTest, AWriteTouchesOnlyItsOwnElements) {
  const Tensor bytes = "u8[1, 2, 3, 4, 5]"_t;
  bytes.narrow(0, 2, 2).view(kInt16).fill_(0x0908);
  bytes.view(kBool)[0].fill_(false);
  EXPECT_THAT(bytes, Is("u8[0, 2, 8, 9, 5]"));
  bytes.narrow(0, 0, 4).expand({2, 4}).view(kInt16)[0].fill_(7);
  EXPECT_THAT(bytes, Is("u8[7, 0, 7, 0, 5]"));
  EXPECT_THAT(bytes.narrow(0, 2, 2).view(kInt16).as_strided({2}, {1}, 0), Is("i16[7, 7]"));
}

TEST(DtypeViewLayoutTest, HasPytorchsStridesAndRefusals) {
  const Tensor blocks = zeros({3, 34}, kUInt8), scales = blocks.narrow(1, 2, 4).view(kFloat16);
  EXPECT_EQ(scales.strides(), (std::vector<int64_t>{17, 1}));
  EXPECT_EQ(scales.storage_offset(), 1);
  EXPECT_TRUE(scales.is_alias_of(blocks));
  EXPECT_FALSE(ones({2}).requires_grad_().view(kFloat16).requires_grad());
  EXPECT_FAILS(blocks.view(kInt32), "view", "whole elements");
  EXPECT_FAILS(blocks.t().view(kInt16), "view", "last stride");
  EXPECT_FAILS(blocks.narrow(1, 1, 2).view(kInt16), "view", "multiples of 2");
  EXPECT_FAILS(ones({}).view(kUInt8), "view", "no dimensions");
}

TEST(DtypeViewLayoutTest, WritesToSharedMemory) {
  float memory[] = {1, 2};
  from_blob(memory, {2}).view(kUInt8)[7].fill_(192);
  EXPECT_EQ(memory[1], -2);
}

TEST(DtypeViewLayoutTest, WritesInAnExportedFunction) {
  const auto path = ScratchFolder() / "f";
  export_function(path, {{"q", kInt32, {"n"}}}, [](const std::vector<Tensor>& in) {
    in[0].view(kFloat32).add_(1);
    in[0].view(kInt16)[0].fill_(5);
    return in;
  });
  EXPECT_THAT(call(ExportedFunction(path), {"i32[0, 0, 0]"_t})[0],
              Is("i32[1065353221, 1065353216, 1065353216]"));
}

TEST(DtypeViewLayoutTest, FusesAndCompilesOnce) {
  for (const int64_t rows : {3, 0, 1, 40}) {
    const Tensor blocks = full({rows, 6}, 60, kUInt8);
    sync();
    const Metrics before = metrics();
    const Tensor scaled = blocks.narrow(1, 0, 2).view(kFloat16).to(kFloat32) * 2;
    EXPECT_EQ(scaled.sum().item<float>(), rows * 2 * 1.05859375F);
    EXPECT_EQ(metrics().compiles - before.compiles, rows == 3 ? 1 : 0);
  }
}

}  // namespace
}  // namespace tenuto::test
