#include "symint/parse.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "symint/expr.h"
#include "symint/interned.h"
#include "tenuto/error.h"

namespace tenuto::symint {
namespace {

// Each level of an expression prints at most a sign and two pairs of parentheses.
constexpr int kMaxNesting = 3 * kMaxDepth;

class Parser {
 public:
  Parser(std::string_view& text, std::span<const Expr> extents, Parsing parsing)
      : text_(text), extents_(extents), parsing_(parsing) {}

  Expr ParseSum() {
    Expr sum = ParseProduct();
    while (true) {
      if (Accept("+")) {
        sum = sum + ParseProduct();
      } else if (Accept("-")) {
        sum = sum - ParseProduct();
      } else {
        return sum;
      }
    }
  }

 private:
  Expr ParseProduct() {
    Expr product = ParseFactor();
    while (true) {
      if (Accept("*")) {
        product = product * ParseFactor();
      } else if (Accept("/")) {
        product = Make(AtomKind::kFloorDiv, product, ParseFactor());
      } else if (Accept("%")) {
        product = Make(AtomKind::kMod, product, ParseFactor());
      } else {
        return product;
      }
    }
  }

  Expr ParseFactor() {
    if (++nesting_ > kMaxNesting) throw Error("the expression is nested too deeply");
    Expr factor = ParsePrimary();
    --nesting_;
    return factor;
  }

  Expr ParsePrimary() {
    if (Accept("(")) {
      Expr inner = ParseSum();
      Expect(")");
      return inner;
    }
    if (Accept("min")) return ParseExtremum(AtomKind::kMin);
    if (Accept("max")) return ParseExtremum(AtomKind::kMax);
    if (HasDigitAt(text_.starts_with('-') ? 1 : 0)) return ParseInteger();
    if (Accept("-")) return -ParseFactor();
    if (HasDigitAt(1)) {
      if (Accept("s")) return Expr::Size(ParseInteger());
      if (Accept("u")) return Expr::Count(ParseInteger());
      if (Accept("n")) return Expr::Integer(ParseInteger());
      if (text_.starts_with('i')) return ParseIndex();
    }
    throw Error("expected a number, a symbol, min, max or '('");
  }

  Expr ParseExtremum(AtomKind kind) {
    Expect("(");
    const Expr lhs = ParseSum();
    Expect(",");
    const Expr rhs = ParseSum();
    Expect(")");
    return Make(kind, lhs, rhs);
  }

  Expr ParseIndex() {
    const std::string_view start = text_;
    text_.remove_prefix(1);
    const int64_t id = ParseInteger();
    if (std::cmp_less(id, extents_.size())) return Expr::Index(id, extents_[id]);
    text_ = start;
    throw Error(absl::StrCat("there is no index i", id, " here"));
  }

  int64_t ParseInteger() {
    size_t length = 1;
    while (HasDigitAt(length)) ++length;
    int64_t value = 0;
    if (!absl::SimpleAtoi(text_.substr(0, length), &value))
      throw Error("the number overflows int64");
    text_.remove_prefix(length);
    return value;
  }

  Expr Make(AtomKind kind, const Expr& lhs, const Expr& rhs) const {
    const bool divides = (Bit(kind) & kDivisionKinds) != 0;
    const bool must_fold = (lhs.is_constant() && rhs.is_constant()) || (divides && rhs == 0);
    if (parsing_ == Parsing::kVerbatim && !must_fold) return Interned::Atom(kind, 0, lhs, rhs);
    if (divides) return kind == AtomKind::kFloorDiv ? FloorDiv(lhs, rhs) : Mod(lhs, rhs);
    return kind == AtomKind::kMin ? Min(lhs, rhs) : Max(lhs, rhs);
  }

  bool HasDigitAt(size_t offset) const {
    return offset < text_.size() && absl::ascii_isdigit(text_[offset]);
  }

  bool Accept(std::string_view token) {
    text_.remove_prefix(std::min(text_.find_first_not_of(" \t"), text_.size()));
    return absl::ConsumePrefix(&text_, token);
  }

  void Expect(std::string_view token) {
    if (!Accept(token)) throw Error(absl::StrCat("expected '", token, "'"));
  }

  std::string_view& text_;
  std::span<const Expr> extents_;
  Parsing parsing_;
  int nesting_ = 0;
};

}  // namespace

Expr ParsePrefix(std::string_view& text, std::span<const Expr> extents, Parsing parsing) {
  return Parser(text, extents, parsing).ParseSum();
}

Expr Parse(std::string_view text, std::span<const Expr> extents) {
  std::string_view rest = text;
  try {
    Expr result = ParsePrefix(rest, extents, Parsing::kSimplify);
    if (!rest.empty()) throw Error("expected an operator or the end");
    return result;
  } catch (const Error& error) {
    throw Error(absl::StrCat("column ", text.size() - rest.size() + 1, ": ", error.what()));
  }
}

}  // namespace tenuto::symint
