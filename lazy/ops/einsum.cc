// Einstein's notation. Operands are joined in pairs, and a contraction is one matrix product.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "lazy/ops/support/common.h"

namespace tenuto {
namespace {

// One character for each dimension: a letter, or for the dimensions of an ellipsis a code that
// sorts before every letter.
using Labels = std::string;

struct Term {
  Tensor tensor;
  Labels labels;
};

constexpr std::string_view kEllipsis = "...";

// They are aligned at the end, as in broadcasting.
Labels EllipsisLabels(int64_t count) {
  Labels labels;
  for (int64_t from_end = count; from_end > 0; --from_end) {
    labels.push_back(static_cast<char>('A' - from_end));
  }
  return labels;
}

Labels ParseLabels(std::string_view subscripts, int64_t ellipsis_rank) {
  const std::pair<std::string_view, std::string_view> sides =
      absl::StrSplit(subscripts, absl::MaxSplits(kEllipsis, 1));
  for (const std::string_view side : {sides.first, sides.second}) {
    if (!std::ranges::all_of(side, absl::ascii_isalpha)) {
      Fail("the subscripts '", subscripts, "' must be letters, with at most one ellipsis");
    }
  }
  if (!absl::StrContains(subscripts, kEllipsis)) return Labels(subscripts);
  return absl::StrCat(sides.first, EllipsisLabels(ellipsis_rank), sides.second);
}

Term ParseTerm(std::string_view subscripts, const Tensor& tensor) {
  const int64_t letters = std::ranges::count_if(subscripts, absl::ascii_isalpha);
  Term term = {tensor, ParseLabels(subscripts, tensor.dim() - letters)};
  if (std::ssize(term.labels) != tensor.dim()) {
    Fail("the subscripts '", subscripts, "' do not suit the shape ", ShapeString(tensor));
  }
  return term;
}

Labels Filtered(Labels labels, const Labels& others, bool keep_shared) {
  std::erase_if(labels,
                [&](char label) { return absl::StrContains(others, label) != keep_shared; });
  return labels;
}
Labels Shared(const Labels& labels, const Labels& others) { return Filtered(labels, others, true); }
Labels Without(const Labels& labels, const Labels& others) {
  return Filtered(labels, others, false);
}

// The ellipsis, and then the letters that appear once, in alphabetical order.
Labels ImpliedOutput(const Labels& all, int64_t ellipsis_rank) {
  Labels output = EllipsisLabels(ellipsis_rank);
  for (const char label : all) {
    if (absl::ascii_isalpha(label) && std::ranges::count(all, label) == 1) output.push_back(label);
  }
  std::ranges::sort(output);
  return output;
}

void RequireValidOutput(const Labels& output, const Labels& all) {
  for (const char label : output) {
    if (std::ranges::count(output, label) > 1 || !absl::StrContains(all, label)) {
      Fail("the output's subscript '", Labels(1, label), "' is repeated, or is in no operand");
    }
  }
}

// A label that repeats becomes a diagonal.
Term Distinct(Term term) {
  for (int64_t first = 0; first < std::ssize(term.labels);) {
    const char label = term.labels[first];
    const auto second = static_cast<int64_t>(term.labels.rfind(label));
    if (second == first) {
      ++first;
      continue;
    }
    const Tensor square = RequireSize(term.tensor, second, term.tensor.size(first), "an operand");
    term.tensor = diagonal(Copy(square), ConstantSize(0), first, second);
    term.labels.erase(second, 1).erase(first, 1).push_back(label);
  }
  return term;
}

// Sums over the labels that are not needed.
Term Summed(const Term& term, const Labels& needed) {
  std::vector<int64_t> dims;
  for (const char label : Without(term.labels, needed)) {
    dims.push_back(static_cast<int64_t>(term.labels.find(label)));
  }
  return dims.empty() ? term : Term{sum(term.tensor, dims), Shared(term.labels, needed)};
}

// With its dimensions in this order, and one of size 1 for each label that it lacks.
Tensor Arranged(const Term& term, const Labels& order) {
  DimList dims;
  for (const char label : Shared(order, term.labels)) {
    dims.push_back(static_cast<int32_t>(term.labels.find(label)));
  }
  Tensor tensor = Permuted(term.tensor, dims);
  for (int64_t d = 0; d < std::ssize(order); ++d) {
    if (!absl::StrContains(term.labels, order[d])) tensor = Unsqueezed(tensor, d);
  }
  return tensor;
}

// [batch..., free..., inner...] as [batch..., free, inner], with the inner dimensions expanded.
Tensor AsMatrices(const Tensor& tensor, int64_t batch_rank, const Sizes& inner) {
  const int64_t outer_rank = tensor.dim() - std::ssize(inner);
  Sizes sizes = SizesOf(tensor, 0, outer_rank);
  sizes.insert(sizes.end(), inner.begin(), inner.end());
  const Tensor expanded = Expanded(tensor, sizes);
  sizes.resize(batch_rank);
  sizes.push_back(CountOf(expanded, DimRange(batch_rank, outer_rank)));
  sizes.push_back(CountOf(expanded, DimRange(outer_rank, tensor.dim())));
  return Reshaped(expanded, sizes);
}

// Each label of one term is either needed or in the other term.
Term Joined(const Term& a, const Term& b, const Labels& needed) {
  const Labels batch = Shared(Shared(a.labels, b.labels), needed);
  const Labels inner = Without(a.labels, needed);
  const Labels rows = Without(a.labels, b.labels);
  const Labels columns = Without(b.labels, a.labels);
  const Labels labels = batch + rows + columns;
  if (inner.empty()) return {Arranged(a, labels) * Arranged(b, labels), labels};

  const Tensor left = Arranged(a, batch + rows + inner);
  const Tensor right = Arranged(b, batch + columns + inner);
  Sizes inner_sizes;
  for (int64_t d = -std::ssize(inner); d < 0; ++d) {
    inner_sizes.push_back((Positions(left.size(d)) + Positions(right.size(d))).size(0));
  }
  const int64_t batch_rank = std::ssize(batch);
  const Tensor product = matmul(AsMatrices(left, batch_rank, inner_sizes),
                                Transposed(AsMatrices(right, batch_rank, inner_sizes), -2, -1));
  Sizes sizes = SizesOf(product, 0, batch_rank);
  for (int64_t d = 0; d < std::ssize(rows); ++d) sizes.push_back(left.size(batch_rank + d));
  for (int64_t d = 0; d < std::ssize(columns); ++d) sizes.push_back(right.size(batch_rank + d));
  return {Reshaped(product, sizes), labels};
}

}  // namespace

Tensor einsum(std::string_view equation, ArrayRef<Tensor> tensors) {
  TENUTO_OP("einsum");
  const std::vector<std::string> sides =
      absl::StrSplit(absl::StrReplaceAll(equation, {{" ", ""}}), absl::MaxSplits("->", 1));
  const std::vector<std::string_view> subscripts = absl::StrSplit(sides[0], ',');
  if (subscripts.size() != tensors.size()) {
    Fail("the equation has ", subscripts.size(), " operands, but ", tensors.size(), " are given");
  }
  std::vector<Term> terms;
  Labels all;
  int64_t ellipsis_rank = 0;
  for (size_t i = 0; i < tensors.size(); ++i) {
    const Term term = ParseTerm(subscripts[i], tensors[i]);
    all += term.labels;
    const int64_t letters = std::ranges::count_if(term.labels, absl::ascii_isalpha);
    ellipsis_rank = std::max(ellipsis_rank, tensors[i].dim() - letters);
    terms.push_back(Distinct(term));
  }
  const Labels output =
      sides.size() == 1 ? ImpliedOutput(all, ellipsis_rank) : ParseLabels(sides[1], ellipsis_rank);
  RequireValidOutput(output, all);

  // What is still needed once each term has been joined.
  std::vector<Labels> needed(terms.size(), output);
  for (size_t i = terms.size() - 1; i > 0; --i) {
    needed[i - 1] = needed[i] + Without(terms[i].labels, needed[i]);
  }
  Term result = Summed(terms[0], needed[0]);
  for (size_t i = 1; i < terms.size(); ++i) {
    result = Joined(result, Summed(terms[i], needed[i] + result.labels), needed[i]);
  }
  return Arranged(result, output);
}

}  // namespace tenuto
