// tests/python/gguf_test.py holds each format to the format's own package.

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tenuto/tenuto.h"
#include "tests/support/gguf_sample.h"
#include "tests/support/matchers.h"
#include "tests/support/scratch.h"

namespace tenuto::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

GgufFile Load(const std::string& bytes) {
  return load_gguf(WriteFile(ScratchFolder() / "model.gguf", bytes));
}

void ExpectRefused(const std::string& bytes, const std::string& cause) {
  EXPECT_THAT([&] { Load(bytes); },
              testing::ThrowsMessage<Error>(AllOf(HasSubstr("model.gguf: "), HasSubstr(cause))));
}

TEST(GgufTest, ReadsMetadataAndTensors) {
  const GgufFile file = Load(SampleGguf());
  EXPECT_EQ(std::get<std::string>(file.metadata.at("name").value), "sample");
  EXPECT_EQ(std::get<int64_t>(
                std::get<std::vector<GgufValue>>(file.metadata.at("list").value).at(1).value),
            -1);
  EXPECT_THAT(file.tensors.at("pair").data, Is("f32[1.5, -2]"));
  const GgufTensor& block = file.tensors.at("block");
  EXPECT_EQ(block.type, "Q8_0");
  EXPECT_THAT(block.sizes(), ElementsAre(1, 32));
  EXPECT_THAT(block.dequantize().narrow(1, 30, 2), Is("f32[[3, -0.5]]"));
}

TEST(GgufTest, RefusesAFileThatIsCutOffAnywhere) {
  const std::string whole = SampleGguf();
  for (size_t size = 4; size < whole.size(); ++size)
    ExpectRefused(whole.substr(0, size), "cut off");
}

TEST(GgufTest, NamesWhatElseIsWrong) {
  ExpectRefused(SampleGguf(20), "tensor block: its type IQ4_NL is not supported");
  ExpectRefused(SampleGguf(999), "tensor block: its type 999 is not supported");
  ExpectRefused(SampleGguf(12), "not whole blocks of 256");
  ExpectRefused(SampleGguf(8, 4), "overlaps");
  ExpectRefused(SampleGguf(8, UINT64_MAX), "ends before tensor block");
  ExpectRefused("{}", "not a GGUF file");
  ExpectRefused(SampleGguf().replace(4, 4, BytesOf<uint32_t>(1)), "version 1");
  ExpectRefused(SampleGguf().replace(4, 4, BytesOf<uint32_t>(3 << 24)), "big-endian");
  ExpectRefused(SampleGguf().replace(8, 8, BytesOf(UINT64_MAX)), "limit");
  EXPECT_FAILS((GgufTensor{"Q4_0", zeros({2, 17}, kUInt8)}.dequantize()), "dequantize",
               "[..., blocks, 18]");
  EXPECT_FAILS((GgufTensor{"Q9", zeros({2})}.dequantize()), "dequantize", "'Q9' is not supported");
}

}  // namespace
}  // namespace tenuto::test
