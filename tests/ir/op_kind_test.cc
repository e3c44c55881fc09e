#include "ir/op_kind.h"

#include <string>
#include <thread>
#include <vector>

#include "gtest/gtest.h"

namespace tenuto::ir {
namespace {

TEST(OpKindTest, ANameGivesTheConstant) {
  EXPECT_EQ(OpKind::Intern("aten::size_sub"), aten::size_sub);
  EXPECT_NE(aten::size_sub, aten::sub);
  for (const OpInfo& info : kPrimitives) EXPECT_EQ(&OpKind::Intern(info.name).info(), &info);
}

TEST(OpKindTest, AnyOtherNameIsNoPrimitive) {
  const OpKind softmax = OpKind::Intern("aten::softmax");
  EXPECT_FALSE(softmax.is_primitive());
  EXPECT_NE(softmax, OpKind());
  EXPECT_EQ(softmax, OpKind::Intern(std::string("aten::") + "softmax"));
  EXPECT_EQ(softmax.name(), "aten::softmax");
  EXPECT_EQ(softmax.short_name(), "softmax");
}

TEST(OpKindTest, ThreadsAgreeOnIdentities) {
  constexpr int kNames = 2000;
  const auto name = [](int i) { return "test::op" + std::to_string(i); };
  std::vector<std::vector<OpKind>> found(4, std::vector<OpKind>(kNames));
  std::vector<std::thread> threads;
  threads.reserve(found.size());
  for (std::vector<OpKind>& kinds : found) {
    threads.emplace_back([&] {
      for (int i = 0; i < kNames; ++i) kinds[i] = OpKind::Intern(name(i));
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (const std::vector<OpKind>& kinds : found) EXPECT_EQ(kinds, found[0]);
  for (int i = 0; i < kNames; ++i) ASSERT_EQ(found[0][i].name(), name(i));
}

}  // namespace
}  // namespace tenuto::ir
