#pragma once

// The way back from Expr::ToString. The operators bind as in Python, where / is written //.
//
//   Parse("(i0*s1 + i1) % s1", {s0, s1}) == Expr::Index(1, s1)

#include <cstdint>
#include <span>
#include <string_view>

#include "symint/expr.h"

namespace tenuto::symint {

// `extents` are those of i0, i1 and so on. Throws Error, with the column, for anything else than
// one expression.
Expr Parse(std::string_view text, std::span<const Expr> extents = {});

enum class Parsing : uint8_t {
  kSimplify,
  // Keeps each division, minimum and maximum as it is written, so that the text of any expression
  // gives that very expression, whatever was known when it was built.
  kVerbatim,
};

// Reads an expression from the start of `text`, and removes it. On an error it throws, and leaves
// `text` starting at the fault.
Expr ParsePrefix(std::string_view& text, std::span<const Expr> extents, Parsing parsing);

}  // namespace tenuto::symint
