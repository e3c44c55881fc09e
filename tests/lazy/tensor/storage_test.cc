#include <cstdint>
#include <sstream>
#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tenuto/tenuto.h"
#include "tests/support/matchers.h"

namespace tenuto::test {
namespace {

using testing::ElementsAre;

std::string Printed(const Tensor& tensor) { return (std::ostringstream() << tensor).str(); }

TEST(LiteralTest, TakesNestedBracesVectorsAndNumbers) {
  EXPECT_THAT(tensor({{1, 2}, {3, 4}}), Is("i64[[1, 2], [3, 4]]"));
  EXPECT_THAT(tensor({1, 2.5}), Is("f32[1, 2.5]"));
  EXPECT_THAT(tensor({7}), Is("i64[7]"));
  EXPECT_THAT(tensor({{7}}), Is("i64[[7]]"));
  EXPECT_THAT(tensor(0.1, kFloat64), Is("f64(0.1)"));
  EXPECT_THAT(tensor({true, false}), Is("bool[1, 0]"));
  EXPECT_THAT(tensor(std::vector<bool>{false, true}), Is("bool[0, 1]"));
  EXPECT_THAT(tensor(std::vector<int>{1, 300}, kUInt8), Is("u8[1, 44]"));
  EXPECT_THAT(tensor(std::vector<float>()), Is("f32<0>"));
  EXPECT_FAILS(tensor({{1, 2}, {3}}), "tensor", "differ in length");
}

TEST(ItemTest, ConvertsUnlessItWouldOverflow) {
  EXPECT_EQ("f16[2.5]"_t.item<int>(), 2);
  EXPECT_EQ("i64(9007199254740993)"_t.item<int64_t>(), 9007199254740993);
  EXPECT_TRUE("bool(1)"_t.item().isBoolean());
  EXPECT_THROW("i64(300)"_t.item<int8_t>(), Error);
  EXPECT_THROW("f32(nan)"_t.item<int>(), Error);
}

TEST(BlobTest, AnOpSeesTheMemoryAsItWasAtTheCall) {
  std::vector<float> memory = {1, 2, 3};
  const Tensor blob = from_blob(memory.data(), {3});
  const Tensor before = blob * 2;
  memory[1] = 20;
  const Tensor after = blob * 2, copy = blob.clone();
  EXPECT_EQ(blob.data_ptr<float>(), memory.data());
  memory.assign(3, -1);
  EXPECT_THAT(before, Is("f32[2, 4, 6]"));
  EXPECT_THAT(after, Is("f32[2, 40, 6]"));
  EXPECT_THAT(copy, Is("f32[1, 20, 3]"));
  EXPECT_EQ(blob[2].item<float>(), -1);
}

TEST(BlobTest, AnInPlaceOpWritesThroughStrides) {
  std::vector<int32_t> memory = {1, 2, 3, 4, 5, 6};
  const Tensor columns = from_blob(memory.data(), {2, 2}, {1, 3}, kInt32);
  EXPECT_THAT(columns + 0, Is("i32[[1, 4], [2, 5]]"));
  columns[1].mul_(10);
  EXPECT_THAT(memory, ElementsAre(1, 20, 3, 4, 50, 6));
}

TEST(BlobTest, TheDeleterRunsWhenTheLastViewDies) {
  float memory[2] = {1, 2};
  int calls = 0;
  Tensor view = from_blob(memory, {2}, [&](void*) { ++calls; })[1];
  const Tensor pending = view + 1;
  EXPECT_EQ(calls, 0);
  view = Tensor();
  EXPECT_EQ(calls, 1);
  EXPECT_THAT(pending, Is("f32(3)"));
}

TEST(DataPtrTest, WritesReachLaterOpsOnly) {
  const Tensor x = zeros({3});
  const Tensor earlier = x + 1, copy = x.clone();
  auto* data = x.data_ptr<float>();
  data[0] = 5;
  const Tensor later = x + 1;
  data[0] = 7;
  EXPECT_THAT(earlier, Is("f32[1, 1, 1]"));
  EXPECT_THAT(copy, Is("f32[0, 0, 0]"));
  EXPECT_THAT(later, Is("f32[6, 1, 1]"));
  x.add_(1);
  EXPECT_EQ(data[0], 8);
}

TEST(DataPtrTest, AWriteToPackedWeightsIsSeen) {
  const Tensor x = ones({8, 64}), w = ones({64, 64});
  sync();
  for (int i = 0; i < 3; ++i) EXPECT_EQ(matmul(x, w)[0][0].item<float>(), 64);
  w[0][0] = 2;
  for (int i = 0; i < 3; ++i) EXPECT_EQ(matmul(x, w)[0][0].item<float>(), 65);
  w.data_ptr<float>()[0] = 3;
  EXPECT_EQ(matmul(x, w)[0][0].item<float>(), 66);
}

TEST(LayoutTest, ViewsHavePyTorchsStrides) {
  const Tensor x = zeros({2, 3, 4});
  const Tensor view = x.transpose(0, 2).slice(0, 1, 4, 2).select(1, 2).unsqueeze(1);
  EXPECT_THAT(view.strides(), ElementsAre(2, 24, 12));
  EXPECT_EQ(view.storage_offset(), 9);
  EXPECT_FALSE(view.is_contiguous());
  EXPECT_TRUE(x.narrow(2, 0, 2).reshape({6, 2}).is_alias_of(x));
  EXPECT_FALSE(x.narrow(2, 0, 2).reshape({12}).is_alias_of(x));
}

TEST(LayoutTest, SizesPrintAndCompareAsInLibtorch) {
  const Tensor x = zeros({2, 3});
  EXPECT_EQ((std::ostringstream() << x.sizes()).str(), "[2, 3]");
  EXPECT_TRUE(x.sizes() == IntArrayRef({2, 3}));
  EXPECT_TRUE(x.sizes() != x.strides());
  EXPECT_TRUE(x.sizes().equals({2, 3}));
  EXPECT_EQ(ones(x.sizes()).sizes(), (std::vector<int64_t>{2, 3}));
}

TEST(LayoutTest, ReadingAViewOfAComputedTensorRunsNothing) {
  const Tensor x = "i32[[1, 2], [3, 4]]"_t;
  reset_metrics();
  EXPECT_EQ(x.t()[0][1].item<int>(), 3);
  EXPECT_EQ(metrics().executions, 0);
}

TEST(UpdateTest, ACacheIsUpdatedInItsOwnBuffer) {
  const Tensor cache = zeros({4, 2});
  const Tensor filled = cache.narrow(0, 0, 2);
  const SymInt rows = cache.size(0);
  const void* address = cache.const_data_ptr();
  for (int64_t row = 0; row < rows; ++row) {
    cache.narrow(0, row, 1).add_(row + 1);
    EXPECT_EQ(filled.sum().item<float>(), row == 0 ? 2 : 6);
    EXPECT_EQ(cache.const_data_ptr(), address);
  }
  EXPECT_THAT(cache, Is("f32[[1, 1], [2, 2], [3, 3], [4, 4]]"));
}

TEST(UpdateTest, AnOldVersionThatIsStillNeededIsLeftAlone) {
  const Tensor x = "i32[1, 2, 3]"_t;
  const Tensor pending = x * 2, copy = x.clone();
  x[0] = 9;
  EXPECT_THAT(x, Is("i32[9, 2, 3]"));
  EXPECT_THAT(pending, Is("i32[2, 4, 6]"));
  EXPECT_THAT(copy, Is("i32[1, 2, 3]"));
}

TEST(UpdateTest, AWriteThroughAPositionInATensorArrives) {
  const Tensor x = "i32[[1, 9], [3, 4]]"_t;
  x[x.select(1, 0).argmax()].add_(10);
  x["i32(-2)"_t][0] = 0;
  EXPECT_THAT(x, Is("i32[[0, 9], [13, 14]]"));
}

TEST(UpdateTest, AShiftReadsEverythingBeforeItWrites) {
  const Tensor x = arange(1000);
  sync();
  x.narrow(0, 1, 999).copy_(x.narrow(0, 0, 999).clone());
  EXPECT_TRUE(equal(x, (arange(1000) - 1).clamp_min(0)));
}

TEST(PrintTest, AlignsValuesAndAbridgesLargeTensors) {
  EXPECT_EQ(
      Printed("f32[[1, 2.5], [-3, nan]]"_t),
      "tensor([[ 1.0000,  2.5000],\n        [-3.0000,     nan]], dtype=float32, size=[2, 2])");
  EXPECT_EQ(Printed("f64[1e-9, 1]"_t), "tensor([1.0000e-09, 1.0000e+00], dtype=float64, size=[2])");
  EXPECT_EQ(Printed("bool(1)"_t), "tensor(true, dtype=bool, size=[])");
  EXPECT_EQ(Printed(zeros({0, 3})), "tensor([], dtype=float32, size=[0, 3])");
  EXPECT_EQ(Printed(arange(2000)),
            "tensor([   0,    1,    2, ..., 1997, 1998, 1999], dtype=int64, size=[2000])");
}

}  // namespace
}  // namespace tenuto::test
