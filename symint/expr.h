#pragma once

// Symbolic integers. They are mathematical integers: nothing wraps, and a fold that overflows
// int64 throws. Every constructor normalises and interns, so equal expressions are one word:
//
//   Expr n = Expr::Size(0);
//   (n + 3) - n          == 3
//   Mod(4 * n + 5, 4)    == 1
//   Mod(n, n)            stays, since n may be 0
//
// An expression is a constant, or a polynomial whose factors are atoms.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace tenuto::symint {

enum class AtomKind : uint8_t {
  kSize,      // s0: at least 0
  kCount,     // u0: at least 0, and known only once a kernel has run
  kInteger,   // n0: any value
  kIndex,     // i0: a loop variable from 0 to lhs() - 1. Where it exists, lhs() is at least 1.
  kFloorDiv,  // lhs() / rhs(), rounded down
  kMod,       // lhs() % rhs(), with the sign of rhs()
  kMin,
  kMax,
};

// Constructors throw Error for an expression past these limits.
inline constexpr int kMaxDepth = 1024;  // of atoms inside atoms
inline constexpr int kMaxTerms = 4096;  // in one polynomial
inline constexpr int kMaxDegree = 256;  // of one term

struct Term;
struct Interned;

// One tagged word. A constant needs no allocation and no lock. Anything else is reference
// counted, safe across threads, and leaves the intern table with its last reference.
class Expr {
 public:
  Expr() = default;
  Expr(int64_t value) : word_(FitsInline(value) ? Tag(value) : Box(value)) {}
  Expr(const Expr& other) : word_(other.word_) {
    if (!is_inline()) Retain();
  }
  Expr(Expr&& other) noexcept : word_(std::exchange(other.word_, Tag(0))) {}
  Expr& operator=(Expr other) noexcept {
    std::swap(word_, other.word_);
    return *this;
  }
  ~Expr() {
    if (!is_inline()) Release();
  }

  // Symbols are equal when their kind and id are, and for an index also the extent.
  static Expr Size(int64_t id);
  static Expr Count(int64_t id);
  static Expr Integer(int64_t id);
  // An index whose extent is the constant 1 is the constant 0.
  static Expr Index(int64_t id, const Expr& extent);

  bool is_constant() const { return is_inline() || IsBoxedConstant(); }
  // The value of a constant, or the constant term of anything else.
  int64_t constant() const { return is_inline() ? word_ >> 1 : ConstantTerm(); }
  // The other terms, in structural order. Empty for a constant.
  std::vector<Term> terms() const;

  // An atom is a lone symbol, division, modulo, min or max.
  bool is_atom() const;
  bool is_symbol() const { return is_atom() && kind() <= AtomKind::kIndex; }
  bool is(AtomKind atom_kind) const { return is_atom() && kind() == atom_kind; }
  AtomKind kind() const;
  int64_t id() const;
  const Expr& lhs() const;
  const Expr& rhs() const;

  friend bool operator==(const Expr& a, const Expr& b) { return a.word_ == b.word_; }
  template <typename H>
  friend H AbslHashValue(H state, const Expr& e) {
    return H::combine(std::move(state), e.word_);
  }
  template <typename Sink>
  friend void AbslStringify(Sink& sink, const Expr& e) {
    sink.Append(e.ToString());
  }
  // Such as "4*s0 + min(s1, 3) - (i0 + 1) / s2". See parse.h for the way back.
  std::string ToString() const;

 private:
  friend struct Interned;

  static constexpr int64_t Tag(int64_t value) { return (value * 2) + 1; }
  static constexpr bool FitsInline(int64_t value) {
    return value >= INT64_MIN / 2 && value <= INT64_MAX / 2;
  }
  static int64_t Box(int64_t value);
  bool is_inline() const { return (word_ & 1) != 0; }
  bool IsBoxedConstant() const;
  int64_t ConstantTerm() const;
  void Retain() const;
  void Release() const noexcept;

  int64_t word_ = Tag(0);
};

// coefficient * factors[0] * factors[1] * ..., where each factor is an atom and may repeat.
struct Term {
  int64_t coefficient;
  std::vector<Expr> factors;
};

// Whether a constructor may take each divisor to be at least 1. That holds in a kernel for a
// divisor that is a dimension of what is read, since nothing is read from an empty tensor.
enum class Divisors : uint8_t { kMayBeZero, kPositive };

namespace internal {
// The paths for operands that are symbolic, or that overflow.
Expr Add(const Expr& a, const Expr& b);
Expr Subtract(const Expr& a, const Expr& b);
Expr Multiply(const Expr& a, const Expr& b);
}  // namespace internal

inline Expr operator+(const Expr& a, const Expr& b) {
  int64_t sum = 0;
  const bool folds = a.is_constant() && b.is_constant() &&
                     !__builtin_add_overflow(a.constant(), b.constant(), &sum);
  return folds ? Expr(sum) : internal::Add(a, b);
}
inline Expr operator-(const Expr& a, const Expr& b) {
  int64_t difference = 0;
  const bool folds = a.is_constant() && b.is_constant() &&
                     !__builtin_sub_overflow(a.constant(), b.constant(), &difference);
  return folds ? Expr(difference) : internal::Subtract(a, b);
}
inline Expr operator-(const Expr& a) { return Expr() - a; }
inline Expr operator*(const Expr& a, const Expr& b) {
  int64_t product = 0;
  const bool folds = a.is_constant() && b.is_constant() &&
                     !__builtin_mul_overflow(a.constant(), b.constant(), &product);
  return folds ? Expr(product) : internal::Multiply(a, b);
}
inline Expr Product(std::span<const Expr> factors) {
  Expr product = 1;
  for (const Expr& factor : factors) product = product * factor;
  return product;
}

// A divisor that is the constant 0 throws ZeroDivisionError.
Expr FloorDiv(const Expr& a, const Expr& b, Divisors divisors = Divisors::kMayBeZero);
Expr Mod(const Expr& a, const Expr& b, Divisors divisors = Divisors::kMayBeZero);
Expr Min(const Expr& a, const Expr& b);
Expr Max(const Expr& a, const Expr& b);

// a / b where the polynomial b divides the polynomial a, term by term: (2*s0*s1 + 4*s1) / (2*s1).
std::optional<Expr> ExactQuotient(const Expr& a, const Expr& b);

// A total order that depends on structure alone, never on addresses or on what was built before.
// Symbols order by kind, then id.
bool StructurallyLess(const Expr& a, const Expr& b);

// How many expressions the intern table holds.
int64_t InternedCount();

}  // namespace tenuto::symint
