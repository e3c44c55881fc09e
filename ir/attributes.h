#pragma once

// A node's attributes: the dimensions and options that are part of the program. They are stored as
// words, whose order is part of the text form and so of exported files. Only this class knows that
// order. Use the maker and the reader that ops.def names for the node's kind.

#include <cstdint>
#include <optional>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"

namespace tenuto::ir {

using DimSpan = absl::Span<const int32_t>;

// What a reduction does with the dimensions that it reduces.
enum class Reduced : uint8_t {
  kDropped,
  kKept,             // with size 1
  kKeptEvenIfEmpty,  // and amax or amin of no elements gives its identity, not an error
};
struct ReductionAttrs {
  Reduced reduced;
  DimSpan dims;  // ascending
};

// How a scatter joins a value with what is already there.
enum class Combine : uint8_t { kReplace, kSum, kProd, kMax, kMin };
inline constexpr int32_t kIndexed = -1;
struct IndexingAttrs {
  bool wraps;  // a negative index counts from the end
  // What indexes each dimension of the source: that dimension of the indices' shape, or if it is
  // kIndexed the next tensor of indices.
  DimSpan axes;
  Combine combine = Combine::kReplace;  // of a scatter
};

struct AttentionAttrs {
  bool is_causal;  // a query sees no key at a later position than its own
  // The dimension before the last two counts heads, and does not broadcast. Each head of the keys,
  // and of the values, serves an equal run of the queries' heads.
  bool is_grouped;
};

// A numerics::Function, and a sum of numerics::Options.
struct CallAttrs {
  int32_t function, options;
};
// The rows, the columns and the parts of a number, which end each operand of a prim::call.
inline constexpr int kCallMatrixDims = 3;

class Attrs {
 public:
  Attrs() = default;

  static Attrs Dim(int32_t dim) { return FromWords({dim}); }
  int32_t dim() const { return words_[0]; }
  // For the kinds whose dimension is optional.
  std::optional<int32_t> dim_if_any() const {
    return words_.empty() ? std::nullopt : std::optional(dim());
  }

  static Attrs Dims(DimSpan dims) { return Attrs(dims); }
  DimSpan dims() const { return words_; }

  // Which of the graph's inputs, or of its scalars, a leaf is.
  static Attrs Number(int32_t number) { return FromWords({number}); }
  int32_t number() const { return words_[0]; }

  static Attrs Reduction(ReductionAttrs given) {
    return Attrs({static_cast<int32_t>(given.reduced)}, given.dims);
  }
  ReductionAttrs reduction() const { return {static_cast<Reduced>(words_[0]), words().subspan(1)}; }

  static Attrs Gather(IndexingAttrs given) { return Attrs({given.wraps ? 1 : 0}, given.axes); }
  IndexingAttrs gather() const { return {words_[0] != 0, words().subspan(1)}; }

  static Attrs Scatter(IndexingAttrs given) {
    return Attrs({given.wraps ? 1 : 0, static_cast<int32_t>(given.combine)}, given.axes);
  }
  IndexingAttrs scatter() const {
    return {words_[0] != 0, words().subspan(2), static_cast<Combine>(words_[1])};
  }

  static Attrs Attention(AttentionAttrs given) {
    return FromWords({given.is_causal ? 1 : 0, given.is_grouped ? 1 : 0});
  }
  AttentionAttrs attention() const { return {words_[0] != 0, words_[1] != 0}; }

  static Attrs Call(CallAttrs given) { return FromWords({given.function, given.options}); }
  CallAttrs call() const { return {words_[0], words_[1]}; }

  static Attrs Descending(bool descending) { return FromWords({descending ? 1 : 0}); }
  bool descending() const { return words_[0] != 0; }

  // Whether a prim::view is known to read each element of its operand exactly once.
  static Attrs OneToOne(bool one_to_one) { return one_to_one ? FromWords({1}) : Attrs(); }
  bool one_to_one() const { return !words_.empty(); }

  // Whether a matmul is [batch, groups, channels, positions] of a convolution. That changes no
  // value, and only guides the layout.
  static Attrs Convolves() { return FromWords({1}); }
  bool convolves() const { return !words_.empty(); }

  static Attrs Right(bool right) { return FromWords({right ? 1 : 0}); }
  bool right() const { return words_[0] != 0; }

  // For the text form, cache keys and the verifier.
  static Attrs FromWords(absl::Span<const int32_t> words) { return Attrs(words); }
  absl::Span<const int32_t> words() const { return words_; }

  void clear() { words_.clear(); }
  bool operator==(const Attrs&) const = default;
  template <typename H>
  friend H AbslHashValue(H state, const Attrs& attrs) {
    return H::combine(std::move(state), attrs.words_);
  }

 private:
  explicit Attrs(DimSpan first, DimSpan rest = {}) {
    for (const int32_t word : first) words_.push_back(word);
    for (const int32_t word : rest) words_.push_back(word);
  }

  absl::InlinedVector<int32_t, 4> words_;
};

}  // namespace tenuto::ir
