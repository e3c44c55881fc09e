#include "symint/rewrite.h"

#include <cstdint>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "gtest/gtest.h"
#include "symint/expr.h"
#include "symint/parse.h"
#include "symint/tape.h"
#include "tenuto/error.h"
#include "tests/symint/oracle.h"

namespace tenuto::symint {
namespace {

using Exprs = std::vector<Expr>;

Exprs AxesOf(const Exprs& dims) {
  Exprs axes;
  for (const Expr& dim : dims) axes.push_back(Expr::Index(std::ssize(axes), dim));
  return axes;
}

// Where a reshape from `from` to `to` reads.
Exprs Reshape(const Exprs& from, const Exprs& to) {
  return Delinearize(Linearize(AxesOf(to), to), from);
}

// `index`, which is in terms of the axes of `dims`, at the position `at`.
Exprs Compose(Exprs index, const Exprs& dims, const Exprs& at) {
  Substitution substitution;
  for (const Expr& axis : AxesOf(dims)) {
    if (axis.is_symbol()) substitution.emplace(axis, at[axis.id()]);
  }
  for (Expr& e : index) e = Substitute(e, substitution, Divisors::kPositive);
  return index;
}

Expr RandomDim(std::mt19937_64& random) {
  const Expr a = Expr::Size(Uniform(random, 0, 5));
  const Expr b = Expr::Size(Uniform(random, 0, 5));
  const Expr choices[] = {a,     a,     a,    Uniform(random, 1, 6), Uniform(random, 2, 6), a * b,
                          3 * a, a + 1, a + b};
  return choices[Uniform(random, 0, std::ssize(choices) - 1)];
}

Exprs RandomDims(std::mt19937_64& random) {
  Exprs dims(Uniform(random, 1, 6));
  for (Expr& dim : dims) dim = RandomDim(random);
  return dims;
}

// Multiplies random runs of neighbours together.
Exprs RandomGrouping(std::mt19937_64& random, const Exprs& factors) {
  Exprs dims;
  for (const Expr& factor : factors) {
    if (dims.empty() || Uniform(random, 0, 1) == 0) dims.emplace_back(1);
    dims.back() = dims.back() * factor;
  }
  return dims;
}

class RewriteTest : public ::testing::Test {
 protected:
  const Expr s0 = Expr::Size(0), s1 = Expr::Size(1), s2 = Expr::Size(2), s3 = Expr::Size(3);
  const Expr n0 = Expr::Integer(0);
  std::mt19937_64 random{3};
};

TEST_F(RewriteTest, SubstitutesAllAtOnce) {
  EXPECT_EQ(Substitute(s0 - (2 * s1), {{s0, s1}, {s1, s0}}), s1 - (2 * s0));
  EXPECT_EQ(Substitute(Mod(s0, 4) + Min(s0, s1), {{s0, 4 * s1}}), s1);
  EXPECT_EQ(Substitute(Min(s0, s1) + 1, {{Min(s0, s1), s2}}), s2 + 1);
}

TEST_F(RewriteTest, SubstitutesIntoExtents) {
  EXPECT_EQ(Substitute(Expr::Index(0, s0), {{s0, s1}}), Expr::Index(0, s1));
  EXPECT_EQ(Substitute(Expr::Index(0, s0), {{s0, 1}}), 0);
}

TEST_F(RewriteTest, ADivisorThatBecomesZeroGivesZero) {
  EXPECT_EQ(Substitute(FloorDiv(s0, s1) + Mod(s0, s1), {{s1, 0}}), 0);
}

TEST_F(RewriteTest, VisitsInnerAtomsFirstAndSkipsExtents) {
  const Expr i = Expr::Index(0, s3);
  const Expr e = Mod(s1 + i, s0) + s1;
  Exprs seen;
  ForEachAtom(e, [&](const Expr& atom) { seen.push_back(atom); });
  EXPECT_EQ(seen, (Exprs{s1, i, s0, Mod(s1 + i, s0)}));
  EXPECT_TRUE(Contains(e, s0));
  EXPECT_FALSE(Contains(e, s3));
  EXPECT_TRUE(ContainsKind(e, AtomKind::kIndex));
  EXPECT_FALSE(ContainsKind(i, AtomKind::kSize));
}

TEST_F(RewriteTest, FindsCoefficients) {
  EXPECT_EQ(Coefficient((n0 * (s0 + 2)) + s1, n0), s0 + 2);
  EXPECT_EQ(Coefficient(s1, n0), Expr(0));
  EXPECT_EQ(Coefficient(n0 * n0, n0), std::nullopt);
  EXPECT_EQ(Coefficient(n0 + Mod(n0, 2), n0), std::nullopt);
}

TEST_F(RewriteTest, SplittingHeadsDividesOnlyTheLastAxis) {
  const Exprs merged = {s0, s1, s2 * s3};
  const Exprs split = {s0, s1, s2, s3};
  EXPECT_EQ(absl::StrJoin(Reshape(split, merged), ", "), "i0, i1, i2 / s3, i2 % s3");
  EXPECT_EQ(absl::StrJoin(Reshape(merged, split), ", "), "i0, i1, s3*i2 + i3");
}

TEST_F(RewriteTest, AnEmptyTensorIsReadAtZero) {
  EXPECT_EQ(Delinearize(n0, Exprs{s0, 0, 3}), (Exprs{0, 0, 0}));
}

TEST_F(RewriteTest, DelinearizeUndoesLinearize) {
  for (int trial = 0; trial < 400; ++trial) {
    const Exprs dims = RandomDims(random);
    ASSERT_EQ(Reshape(dims, dims), AxesOf(dims)) << absl::StrJoin(dims, ", ");
  }
}

TEST_F(RewriteTest, LinearizeUndoesDelinearize) {
  for (int trial = 0; trial < 400; ++trial) {
    const Exprs dims = RandomDims(random);
    Expr position = Uniform(random, -3, 9);
    for (const Expr& axis : AxesOf({RandomDim(random), RandomDim(random)})) {
      position = position + (axis * RandomDim(random) * Uniform(random, -1, 3));
    }
    position = position + (n0 * Uniform(random, 0, 2));
    ASSERT_EQ(Linearize(Delinearize(position, dims), dims), position) << absl::StrJoin(dims, ", ");
  }
}

TEST_F(RewriteTest, AReshapeAndItsInverseCancel) {
  for (int trial = 0; trial < 400; ++trial) {
    Exprs factors = RandomDims(random);
    const Exprs a = RandomGrouping(random, factors);
    const Exprs b = RandomGrouping(random, factors);
    ASSERT_EQ(Compose(Reshape(a, b), b, Reshape(b, a)), AxesOf(a))
        << absl::StrJoin(a, ", ") << " through " << absl::StrJoin(b, ", ");
  }
}

TEST_F(RewriteTest, AReshapeThatMixesAxesAndItsInverseCancel) {
  for (int trial = 0; trial < 200; ++trial) {
    Exprs a = RandomDims(random);
    a.resize(std::min<size_t>(a.size(), 4));
    const Exprs b = RandomGrouping(random, {a.rbegin(), a.rend()});
    ASSERT_EQ(Compose(Reshape(a, b), b, Reshape(b, a)), AxesOf(a))
        << absl::StrJoin(a, ", ") << " through " << absl::StrJoin(b, ", ");
  }
}

TEST_F(RewriteTest, ATapeSharesSubexpressionsAndRunsInParts) {
  Tape tape;
  const Tape::Register n = tape.Input(s0);
  const Tape::Register half = tape.Add(FloorDiv(s0, 2));
  const Tape::Register late = tape.Input(Expr::Count(0));
  tape.Bind(s1, half);
  const Tape::Register sum = tape.Add(s1 + Expr::Count(0));
  EXPECT_EQ(tape.Add(FloorDiv(s0, 2)), half);
  EXPECT_THROW(tape.Add(s2), Error);

  std::vector<int64_t> values(tape.size());
  values[n] = 7;
  ASSERT_TRUE(tape.Run(values, 0, late));
  EXPECT_EQ(values[half], 3);
  values[late] = 10;
  ASSERT_TRUE(tape.Run(values, late, tape.size()));
  EXPECT_EQ(values[sum], 13);
}

TEST_F(RewriteTest, ATapeReportsOverflowAndNeverTraps) {
  const auto run = [](const char* text, int64_t a, int64_t b) -> std::optional<int64_t> {
    Tape tape;
    tape.Input(Expr::Integer(0));
    tape.Input(Expr::Integer(1));
    const Tape::Register result = tape.Add(Parse(text));
    std::vector<int64_t> values = {a, b};
    values.resize(tape.size());
    return tape.Run(values, 0, tape.size()) ? std::optional(values[result]) : std::nullopt;
  };
  EXPECT_EQ(run("n0 + n1", INT64_MAX, 1), std::nullopt);
  EXPECT_EQ(run("n0 - n1", INT64_MIN, 1), std::nullopt);
  EXPECT_EQ(run("n0 * n1", int64_t{1} << 32, int64_t{1} << 31), std::nullopt);
  EXPECT_EQ(run("n0 / n1", INT64_MIN, -1), std::nullopt);
  EXPECT_EQ(run("n0 % n1", INT64_MIN, -1), 0);
  EXPECT_EQ(run("n0 / n1", 5, 0), 0);
  EXPECT_EQ(run("n0 % n1", 5, 0), 0);
}

}  // namespace
}  // namespace tenuto::symint
