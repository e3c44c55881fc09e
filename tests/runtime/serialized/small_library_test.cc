// Linked to tenuto_runtime alone. version_1.tenuto was exported for SSE2 by the first release, from
//
//   y = relu(x @ [[1, 2], [3, -4]]), and sin(y)[y > 0], with x of shape [n, 2]
//
// version_2.tenuto is the same function in version 2 of the format. Neither is ever to be written
// again: every release must open them.

#include <cmath>
#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "runtime/serialized/exported_file.h"
#include "tenuto/runtime.h"
#include "tests/support/scratch.h"

namespace tenuto {
namespace {

using testing::ElementsAre;
using testing::FloatEq;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr const char* kVersion1 = "tests/runtime/version_1.tenuto";
constexpr const char* kVersion2 = "tests/runtime/version_2.tenuto";

void ExpectTheFixturesResults(const ExportedFunction& function) {
  const std::vector<float> x = {1, 0, 0, 1};
  const std::vector<Array> results = function.run({{kFloat32, {2, 2}, x.data()}});
  ASSERT_THAT(results.at(0).sizes, ElementsAre(2, 2));
  ASSERT_THAT(results.at(1).sizes, ElementsAre(3));
  EXPECT_THAT(std::span(static_cast<const float*>(results[0].data), 4), ElementsAre(1, 2, 3, 0));
  EXPECT_THAT(static_cast<const float*>(results[1].data)[2], FloatEq(std::sin(3.0F)));
}

TEST(SmallLibraryTest, RunsAFileOfEveryVersion) {
  for (const char* fixture : {kVersion1, kVersion2}) {
    ExpectTheFixturesResults(ExportedFunction(fixture));
    ExpectTheFixturesResults(ExportedFunction::map(fixture));
  }
}

TEST(SmallLibraryTest, AFunctionOutlivesItsFile) {
  for (const char* fixture : {kVersion1, kVersion2}) {
    const std::string bytes = test::ReadFile(fixture);
    const auto path = test::WriteFile(test::ScratchFolder() / "f.tenuto", bytes);
    const ExportedFunction function(path);
    test::WriteFile(path, std::string(bytes.size(), '\0'));
    ExpectTheFixturesResults(function);
    test::WriteFile(path, "");
    ExpectTheFixturesResults(function);
  }
}

TEST(SmallLibraryTest, RefusesAChangeToAnyByteOfTheWeights) {
  const std::string whole = test::ReadFile(kVersion2);
  const auto path = test::ScratchFolder() / "f.tenuto";
  for (size_t i = whole.size() - 64; i < whole.size(); ++i) {
    std::string damaged = whole;
    damaged[i] ^= 1;
    test::WriteFile(path, damaged);
    const auto is_refused = ThrowsMessage<Error>(path.native() + ": the weights are damaged");
    EXPECT_THAT([&] { return ExportedFunction(path); }, is_refused);
    EXPECT_THAT([&] { return ExportedFunction::map(path); }, is_refused);
  }
}

TEST(SmallLibraryTest, SaysWhyItCannotUseTheCode) {
  runtime::ExportedFile contents = runtime::ReadExportedFile(kVersion2, runtime::FileAccess::kRead);
  contents.code.target = "avx1024";
  const auto path = test::ScratchFolder() / "wide.tenuto";
  WriteExportedFile(path, contents);
  EXPECT_THAT([&] { return ExportedFunction(path); },
              ThrowsMessage<Error>(testing::AllOf(HasSubstr("the code needs avx1024"),
                                                  HasSubstr("has no compiler"))));
}

}  // namespace
}  // namespace tenuto
