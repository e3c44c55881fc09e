#pragma once

// Remembers the simplifier's answers during one compilation. The passes ask the same questions
// again and again, and each layer of a model asks those of the first about symbols of its own. So
// symbols are renumbered before a question is looked up: (i0*s7 + i1) / s7 and (i0*s9 + i1) / s9
// share one proof.

#include <cstdint>
#include <span>
#include <tuple>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "symint/expr.h"

namespace tenuto::symint {

// It serves the thread that made it, for as long as it lives.
class Memo {
 public:
  enum class Question : uint8_t {
    kFloorDiv,
    kMod,
    kMin,
    kMax,
    kRecombine,
    kDelinearize,
    kLess,
    kLessEqual,
    kEqual,
  };
  using Exprs = absl::InlinedVector<Expr, 2>;
  using Solver = absl::FunctionRef<Exprs(const Exprs&)>;

  Memo();
  ~Memo();
  Memo(const Memo&) = delete;
  Memo& operator=(const Memo&) = delete;

  // What `solve` gives for these operands. It must use no other symbols than theirs.
  static Exprs Answer(Question question, Divisors divisors, const Exprs& operands, Solver solve);

 private:
  absl::flat_hash_map<std::tuple<Question, Divisors, Exprs>, Exprs> answers_;
  Memo* outer_;
};

}  // namespace tenuto::symint
