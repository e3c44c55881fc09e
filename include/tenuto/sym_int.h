#pragma once

#include <concepts>
#include <cstdint>
#include <iosfwd>
#include <utility>

namespace tenuto::lazy {
struct Access;
struct Node;
}  // namespace tenuto::lazy

#pragma GCC visibility push(default)
namespace tenuto {

// A size, or arithmetic on sizes. One that comes from a tensor is a node of the graph, and may
// depend on data that has not been computed yet:
//
//   SymInt n = nonzero(x).size(0);
//   int64_t three = (n + 3) - n;   // the simplifier knows, so nothing runs
//   int64_t count = n;             // runs the nonzero, and nothing that follows it
//
// Division rounds down and the remainder takes the divisor's sign, as in Python.
class SymInt {
 public:
  SymInt() = default;
  template <std::integral T>
  SymInt(T value) : value_(static_cast<int64_t>(value)) {}
  SymInt(const SymInt& other) : value_(other.value_), node_(other.node_) {
    if (node_ != nullptr) Retain();
  }
  SymInt(SymInt&& other) noexcept : value_(other.value_), node_(std::exchange(other.node_, {})) {}
  SymInt& operator=(SymInt other) noexcept {
    std::swap(value_, other.value_);
    std::swap(node_, other.node_);
    return *this;
  }
  ~SymInt() {
    if (node_ != nullptr) Release();
  }

  // The value. Runs what it depends on, unless the simplifier resolves it.
  operator int64_t() const { return node_ == nullptr ? value_ : Evaluate(); }
  // Whether the value is unknown until something runs.
  bool is_symbolic() const;

  SymInt min(const SymInt& other) const;
  SymInt max(const SymInt& other) const;

  SymInt operator-() const { return Subtract(0, *this); }
  SymInt& operator+=(const SymInt& other) { return *this = Add(*this, other); }
  SymInt& operator-=(const SymInt& other) { return *this = Subtract(*this, other); }
  SymInt& operator*=(const SymInt& other) { return *this = Multiply(*this, other); }
  SymInt& operator/=(const SymInt& other) { return *this = Divide(*this, other); }
  SymInt& operator%=(const SymInt& other) { return *this = Modulo(*this, other); }

// The integer overloads outrank the built-in operators, which would run the graph.
#define TENUTO_SYM_INT_OPERATOR(Result, op, body)                                             \
  friend Result operator op(const SymInt& a, const SymInt& b) { return body; }                \
  friend Result operator op(const SymInt& a, std::integral auto b) { return a op SymInt(b); } \
  friend Result operator op(std::integral auto a, const SymInt& b) { return SymInt(a) op b; }
  TENUTO_SYM_INT_OPERATOR(SymInt, +, Add(a, b))
  TENUTO_SYM_INT_OPERATOR(SymInt, -, Subtract(a, b))
  TENUTO_SYM_INT_OPERATOR(SymInt, *, Multiply(a, b))
  TENUTO_SYM_INT_OPERATOR(SymInt, /, Divide(a, b))
  TENUTO_SYM_INT_OPERATOR(SymInt, %, Modulo(a, b))
  // A comparison runs the graph only if the simplifier cannot decide it.
  TENUTO_SYM_INT_OPERATOR(bool, ==, Equal(a, b))
  TENUTO_SYM_INT_OPERATOR(bool, !=, !Equal(a, b))
  TENUTO_SYM_INT_OPERATOR(bool, <, Less(a, b))
  TENUTO_SYM_INT_OPERATOR(bool, >, Less(b, a))
  TENUTO_SYM_INT_OPERATOR(bool, <=, !Less(b, a))
  TENUTO_SYM_INT_OPERATOR(bool, >=, !Less(a, b))
#undef TENUTO_SYM_INT_OPERATOR

  // Prints the value, or an expression such as "u0 + 3" while it is unknown. Runs nothing.
  friend std::ostream& operator<<(std::ostream& out, const SymInt& size);

 private:
  friend struct lazy::Access;

  static SymInt Add(const SymInt& a, const SymInt& b);
  static SymInt Subtract(const SymInt& a, const SymInt& b);
  static SymInt Multiply(const SymInt& a, const SymInt& b);
  static SymInt Divide(const SymInt& a, const SymInt& b);
  static SymInt Modulo(const SymInt& a, const SymInt& b);
  static bool Equal(const SymInt& a, const SymInt& b);
  static bool Less(const SymInt& a, const SymInt& b);
  int64_t Evaluate() const;
  void Retain() const;
  void Release() const noexcept;

  int64_t value_ = 0;  // of a plain integer, which has no node
  lazy::Node* node_ = nullptr;
};

}  // namespace tenuto
#pragma GCC visibility pop
