// Linked to tenuto_runtime alone. version_1.tenuto was exported for SSE2 by the first release, from
//
//   y = relu(x @ [[1, 2], [3, -4]]), and sin(y)[y > 0], with x of shape [n, 2]
//
// It is never to be written again: every release must open it.

#include <cmath>
#include <span>
#include <string>
#include <vector>

#include "files/file.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "runtime/exported_file.h"
#include "tenuto/runtime.h"
#include "tests/support/scratch.h"

namespace tenuto {
namespace {

using testing::ElementsAre;
using testing::FloatEq;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr const char* kFixture = "tests/runtime/version_1.tenuto";

TEST(SmallLibraryTest, RunsAFileOfVersion1) {
  const std::vector<float> x = {1, 0, 0, 1};
  const std::vector<Array> results = ExportedFunction(kFixture).run({{kFloat32, {2, 2}, x.data()}});
  ASSERT_THAT(results.at(0).sizes, ElementsAre(2, 2));
  ASSERT_THAT(results.at(1).sizes, ElementsAre(3));
  EXPECT_THAT(std::span(static_cast<const float*>(results[0].data), 4), ElementsAre(1, 2, 3, 0));
  EXPECT_THAT(static_cast<const float*>(results[1].data)[2], FloatEq(std::sin(3.0F)));
}

TEST(SmallLibraryTest, SaysWhyItCannotUseTheCode) {
  const files::MappedFile file(kFixture);
  runtime::ExportedFile contents = runtime::ParseExportedFile(file.bytes());
  contents.code.isa = "avx1024";
  const auto path = test::ScratchFolder() / "wide.tenuto";
  WriteExportedFile(path, contents);
  EXPECT_THAT([&] { return ExportedFunction(path); },
              ThrowsMessage<Error>(testing::AllOf(HasSubstr("the code needs avx1024"),
                                                  HasSubstr("has no compiler"))));
}

}  // namespace
}  // namespace tenuto
