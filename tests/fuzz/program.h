#pragma once

// A program on the public API, as data. It holds structure only: sizes and scalars come from a
// Setting.

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tenuto/tenuto.h"

namespace tenuto::fuzz {

using ValueId = int;
inline constexpr ValueId kNoValue = -1;
inline constexpr int kSizeCount = 4;
// No tensor has more.
inline constexpr double kMaxElements = 60000;

// What changes from one run of a program to the next.
struct Setting {
  std::array<int64_t, kSizeCount> n;
  int64_t s;  // from 0 to 3
};

// In a list of axes, a number from 0 up is that dimension of `x`.
inline constexpr int64_t kUnitAxis = -1;
constexpr int64_t SettingAxis(int64_t i) { return -2 - i; }

// The part of a step's arguments that is fixed.
struct Attributes {
  int64_t d = 0, e = 0, k = 0;
  bool flag = false;
  std::vector<int64_t> dims;
  ScalarType dtype = kFloat32;
};

// The names that a step's expression can use.
struct Scope : Attributes, Setting {
  Tensor x, y, z;
  bool has_plain_sizes;

  // A size node, or a plain integer.
  SymInt Size(const Tensor& tensor, int64_t dim) const;
  std::vector<SymInt> Shape(const std::vector<int64_t>& axes) const;
};

// Buffers of whole numbers from -4 to 4, and of fractions with a few NaNs and infinities.
Tensor WholeNumbers(const std::vector<SymInt>& shape, ScalarType dtype, int64_t seed);
Tensor Fractions(const std::vector<SymInt>& shape, ScalarType dtype, int64_t seed);
// Such whole numbers from arithmetic, so the shape may depend on data.
Tensor Pattern(const std::vector<SymInt>& shape, ScalarType dtype);
// A convolution's weights: each element of the matrix times a window of -1, 0 and 1.
Tensor Taps(Tensor matrix, const std::vector<SymInt>& window);

struct Expression {
  std::string_view text;
  Tensor (*evaluate)(const Scope&) = nullptr;
};

// An expression over the members of Scope, with its own text.
#define EXPRESSION(...)                                           \
  ::tenuto::fuzz::Expression {                                    \
    #__VA_ARGS__, [](const ::tenuto::fuzz::Scope& scope) {        \
      struct Evaluator : ::tenuto::fuzz::Scope {                  \
        ::tenuto::Tensor Evaluate() const { return __VA_ARGS__; } \
      };                                                          \
      return Evaluator{scope}.Evaluate();                         \
    }                                                             \
  }

struct Step {
  enum class Kind : uint8_t { kCompute, kRead, kReadApproximately, kDrop, kSync };

  Kind kind = Kind::kCompute;
  std::vector<ValueId> operands;  // x, y and z
  ValueId result = kNoValue;      // none for a write
  Expression expression;
  Attributes attributes;
  bool has_plain_sizes = false;

  bool is_write() const { return kind == Kind::kCompute && result == kNoValue; }
};

struct Program {
  std::vector<Step> steps;
  std::vector<Setting> settings;
  int value_count = 0;
  bool may_recompile = false;  // its settings do not all record the same program
};

// Records a kCompute step.
Tensor Evaluate(const Step& step, const Setting& setting, const std::vector<Tensor>& values);

// Close to C++.
std::string ToString(const Setting& setting);
std::string ToString(const Program& program);

}  // namespace tenuto::fuzz
