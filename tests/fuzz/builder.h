#pragma once

// Builds a program while recording it under each of its settings, running nothing. So the library
// itself tells the dtypes and shapes, and refuses a step that does not fit.

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "tenuto/tenuto.h"
#include "tests/fuzz/program.h"

namespace tenuto::fuzz {

// Sums and products are only exact, in any order, on whole numbers that are small enough. So each
// value has a bound on its finite elements, which is this if they may not be whole.
inline constexpr double kUnbounded = std::numeric_limits<double>::infinity();

struct Value {
  ValueId id;
  ScalarType dtype;
  std::vector<std::string> sizes;  // each under every setting
  bool depends_on_data;
  double bound;
  bool is_approximate = false;

  int64_t rank() const { return std::ssize(sizes); }
};

// Thrown for a step that does not fit, or whose result would be too large.
struct Refusal {};

class Builder {
 public:
  explicit Builder(std::vector<Setting> settings);

  Value Compute(Expression expression, const std::vector<Value>& operands, double bound,
                Attributes attributes = {});
  // The expression writes elements within `bound` to its first operand.
  void Write(Expression expression, const std::vector<Value>& operands, double bound,
             Attributes attributes = {});
  void Read(const Value& value);
  void Sync() { program_.steps.push_back({.kind = Step::Kind::kSync}); }

  // For the steps that follow, wherever the sizes are known.
  void UsePlainSizes(bool plain) { uses_plain_sizes_ = plain; }
  void MarkApproximate(const Value& value) { values_[value.id].is_approximate = true; }
  void AllowRecompiling() { program_.may_recompile = true; }

  const std::vector<Value>& values() const { return values_; }
  const Program& program() const { return program_; }
  // How Value::sizes spells a size that is always 1.
  const std::string& unit() const { return unit_; }
  bool Aliases(const Value& a, const Value& b) const;

 private:
  struct Recording {
    std::vector<Tensor> tensors;
    double largest_count = 1;  // stands in for a size that depends on data
  };

  Step NewStep(Expression expression, const std::vector<Value>& operands,
               Attributes attributes) const;
  std::vector<Tensor> Record(const Step& step);

  Program program_;
  std::vector<Recording> recordings_;
  std::vector<Value> values_;
  std::string unit_;
  bool uses_plain_sizes_ = false;
};

}  // namespace tenuto::fuzz
