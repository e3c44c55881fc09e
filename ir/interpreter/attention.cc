// Attention and its gradient, a whole row of scores at a time, in double.

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include "ir/interpreter/ops.h"

namespace tenuto::ir::interpreter {
namespace {

using Numbers = std::vector<double>;

constexpr double kHidden = -std::numeric_limits<double>::infinity();

Numbers NumbersOf(const Array& array, const Sizes& sizes) {
  const Array expanded = Broadcast(array, sizes);
  Numbers numbers(CountElements(sizes));
  for (int64_t i = 0; i < std::ssize(numbers); ++i)
    numbers[i] = ToDouble(Get(expanded, i), array.dtype);
  return numbers;
}

class Attention {
 public:
  explicit Attention(const Call& call)
      : call_(call),
        shape_(call.node.kind == prim::attention ? call.result_sizes
                                                 : call.tensors[kForwardResult]->sizes),
        queries_(shape_.end()[-2]),
        keys_(call.tensors[kKey]->sizes.end()[-2]),
        width_(call.tensors[kKey]->sizes.back()),
        value_width_(shape_.back() - 2),
        rows_(CountElements(std::span(shape_).first(shape_.size() - 1))),
        scale_(NumbersOf(*call.tensors[kScale], {})[0]),
        query_(Batched(kQuery)),
        key_(Batched(kKey)),
        value_(Batched(kValue)) {
    if (call.tensors.size() == MaskOperand(call.node.kind)) return;
    Sizes scores = shape_;
    scores.back() = keys_;
    mask_ = NumbersOf(*call.tensors.back(), scores);
  }

  Numbers Forward() const {
    Numbers result(rows_ * (value_width_ + 2));
    for (int64_t row = 0; row < rows_; ++row) {
      const Numbers scores = Scores(row);
      double largest = std::numeric_limits<double>::lowest(), sum = 0;
      for (const double score : scores) largest = std::max(largest, score);
      for (const double score : scores) sum += std::exp(score - largest);
      double* const out = &result[row * (value_width_ + 2)];
      out[value_width_] = sum == 0 ? 0 : largest;
      out[value_width_ + 1] = sum == 0 ? 1 : sum;
      for (int64_t j = 0; j < keys_; ++j) {
        if (scores[j] == kHidden) continue;
        AddTo(out, std::exp(scores[j] - largest) / sum, value_.data() + ValueAt(row, j),
              value_width_);
      }
    }
    return result;
  }

  Numbers Backward() const {
    const Numbers forward = NumbersOf(*call_.tensors[kForwardResult], shape_);
    const Numbers gradient = NumbersOf(*call_.tensors[kGradient], call_.tensors[kGradient]->sizes);
    Numbers result(query_.size() + key_.size() + value_.size());
    double *const of_key = result.data() + query_.size(), *const of_value = of_key + key_.size();
    for (int64_t row = 0; row < rows_; ++row) {
      const Numbers scores = Scores(row);
      const double *const out = &forward[row * (value_width_ + 2)], *const g = gradient.data() +
                                                                               (row * value_width_);
      // The two numbers at the end of the result's row are rounded, so they are found again.
      double largest = std::numeric_limits<double>::lowest(), sum = 0;
      for (const double score : scores) largest = std::max(largest, score);
      for (const double score : scores) sum += std::exp(score - largest);
      for (int64_t j = 0; j < keys_; ++j) {
        if (scores[j] == kHidden) continue;
        const double weight = std::exp(scores[j] - largest) / sum;
        const double change =
            scale_ * weight *
            (Dot(g, value_.data() + ValueAt(row, j), value_width_) - Dot(g, out, value_width_));
        AddTo(result.data() + (row * width_), change, key_.data() + KeyAt(row, j), width_);
        AddTo(of_key + KeyAt(row, j), change, query_.data() + (row * width_), width_);
        AddTo(of_value + ValueAt(row, j), weight, g, value_width_);
      }
    }
    return result;
  }

 private:
  static double Dot(const double* a, const double* b, int64_t count) {
    return std::inner_product(a, a + count, b, 0.0);
  }
  static void AddTo(double* total, double factor, const double* terms, int64_t count) {
    for (int64_t i = 0; i < count; ++i) total[i] += factor * terms[i];
  }

  bool is_grouped() const { return call_.node.attrs.attention().is_grouped; }

  Numbers Batched(size_t operand) const {
    Sizes sizes = call_.tensors[operand]->sizes;
    std::copy(shape_.begin(), shape_.end() - (is_grouped() ? 3 : 2), sizes.begin());
    return NumbersOf(*call_.tensors[operand], sizes);
  }

  // The number, in the whole operand, of the row that this query meets at position j.
  int64_t RowOf(size_t operand, int64_t row, int64_t j) const {
    const int64_t group =
        is_grouped() ? shape_.end()[-3] / call_.tensors[operand]->sizes.end()[-3] : 1;
    return (row / queries_ / group * keys_) + j;
  }
  int64_t KeyAt(int64_t row, int64_t j) const { return RowOf(kKey, row, j) * width_; }
  int64_t ValueAt(int64_t row, int64_t j) const { return RowOf(kValue, row, j) * value_width_; }

  Numbers Scores(int64_t row) const {
    Numbers scores(keys_, kHidden);
    const int64_t visible = call_.node.attrs.attention().is_causal ? (row % queries_) + 1 : keys_;
    const bool mask_hides = call_.tensors.back()->dtype == kBool;
    for (int64_t j = 0; j < std::min(visible, keys_); ++j) {
      const double mask = mask_.empty() ? 0 : mask_[(row * keys_) + j];
      if (mask_hides && mask == 0) continue;
      scores[j] =
          (scale_ * Dot(query_.data() + (row * width_), key_.data() + KeyAt(row, j), width_)) +
          (mask_hides ? 0 : mask);
    }
    return scores;
  }

  const Call& call_;
  const Sizes shape_;  // of the forward result
  const int64_t queries_, keys_, width_, value_width_, rows_;
  const double scale_;
  const Numbers query_, key_, value_;
  Numbers mask_;
};

}  // namespace

Array RunAttention(const Call& call) {
  const Attention attention(call);
  const Numbers numbers =
      call.node.kind == prim::attention ? attention.Forward() : attention.Backward();
  Array result = MakeArray(call.node.type.dtype, call.result_sizes);
  for (int64_t i = 0; i < std::ssize(numbers); ++i)
    Set(result, i, FromDouble(numbers[i], result.dtype));
  return result;
}

}  // namespace tenuto::ir::interpreter
