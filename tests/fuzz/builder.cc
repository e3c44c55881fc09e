#include "tests/fuzz/builder.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <sstream>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "lazy/debug/inspect.h"
#include "tests/support/engines.h"

namespace tenuto::fuzz {
namespace {

constexpr int64_t kMaxRank = 5;

// An empty dimension counts as 1, since a reduction may remove it.
double Elements(const Tensor& tensor, double count) {
  double elements = 1;
  for (const SymInt& size : tensor.sym_sizes()) {
    elements *= size.is_symbolic() ? count : static_cast<double>(std::max<int64_t>(size, 1));
  }
  return elements;
}

// The interpreter stores what compiled code never does, such as each term of an integer matmul.
// Most counts are far below the largest, so an estimate from that one is given more room.
bool HasHugeIntermediate(const Tensor& tensor, double largest_count) try {
  return std::ranges::any_of(lazy::RecordedGraph(tensor).nodes, [&](const ir::Node& node) {
    double elements = 1;
    for (const ir::Expr& size : node.type.dims) {
      elements *= size.is_constant() ? static_cast<double>(size.constant()) : largest_count;
    }
    return elements > (node.type.numel().is_constant() ? 16 : 1024) * kMaxElements;
  });
} catch (const Error&) {
  return false;
}

// How many sizes and element counts in the tensor's history wait for data.
int64_t UnknownSizes(const Tensor& tensor) try {
  int64_t unknown = 0;
  for (const ir::Node& node : lazy::RecordedGraph(tensor).nodes) {
    unknown += std::ranges::count(node.type.dims, false, &ir::Expr::is_constant);
    unknown += (node.type.is_size ? node.type.size : node.type.numel()).is_constant() ? 0 : 1;
  }
  return unknown;
} catch (const Error&) {
  return 0;
}

double LargestCount(const Tensor& tensor) try {
  const std::vector<int64_t> sizes = test::Interpreted(tensor).sizes;
  int64_t largest = 0;
  for (int64_t d = 0; d < tensor.dim(); ++d) {
    if (tensor.size(d).is_symbolic()) largest = std::max(largest, sizes[d]);
  }
  return static_cast<double>(largest);
} catch (const Error&) {
  return 0;
}

double BoundIn(ScalarType dtype, double bound) {
  if (dtype == kBool) return 1;
  return dtype == kUInt8 ? 255 : bound;
}

}  // namespace

Builder::Builder(std::vector<Setting> settings)
    : program_{.settings = std::move(settings)}, recordings_(program_.settings.size()) {
  for (size_t i = 0; i < recordings_.size(); ++i) unit_ += "1,";
}

Step Builder::NewStep(Expression expression, const std::vector<Value>& operands,
                      Attributes attributes) const {
  Step step = {.expression = expression,
               .attributes = std::move(attributes),
               .has_plain_sizes =
                   uses_plain_sizes_ && std::ranges::none_of(operands, &Value::depends_on_data)};
  for (const Value& operand : operands) step.operands.push_back(operand.id);
  return step;
}

std::vector<Tensor> Builder::Record(const Step& step) {
  std::vector<Tensor> results;
  const int64_t executions = metrics().executions;
  try {
    for (size_t i = 0; i < recordings_.size(); ++i) {
      results.push_back(Evaluate(step, program_.settings[i], recordings_[i].tensors));
    }
  } catch (const Error&) {
    throw Refusal();
  }
  // An op that needs strides runs the counts in them, at the sizes where there are any.
  if (metrics().executions != executions) AllowRecompiling();
  // What is known early shapes the graph, such as the minimum or the product of a count and 0.
  if (std::ranges::adjacent_find(results, std::not_equal_to(), UnknownSizes) != results.end()) {
    AllowRecompiling();
  }
  return results;
}

Value Builder::Compute(Expression expression, const std::vector<Value>& operands, double bound,
                       Attributes attributes) try {
  Step step = NewStep(expression, operands, std::move(attributes));
  const std::vector<Tensor> results = Record(step);
  const ScalarType dtype = results[0].dtype();
  Value value = {.id = program_.value_count, .dtype = dtype, .bound = BoundIn(dtype, bound)};
  value.sizes.resize(results[0].dim());
  for (size_t i = 0; i < results.size(); ++i) {
    Recording& recording = recordings_[i];
    bool depends_on_data = false;
    for (int64_t d = 0; d < value.rank(); ++d) {
      const SymInt size = results[i].size(d);
      absl::StrAppend(&value.sizes[d], (std::ostringstream() << size).str(), ",");
      depends_on_data |= size.is_symbolic();
    }
    value.depends_on_data |= depends_on_data;
    if (value.rank() > kMaxRank || Elements(results[i], recording.largest_count) > kMaxElements) {
      throw Refusal();
    }
    if (HasHugeIntermediate(results[i], recording.largest_count)) throw Refusal();
    if (depends_on_data) {
      recording.largest_count = std::max(recording.largest_count, LargestCount(results[i]));
    }
  }
  for (size_t i = 0; i < results.size(); ++i) recordings_[i].tensors.push_back(results[i]);
  step.result = program_.value_count++;
  program_.steps.push_back(std::move(step));
  return values_.emplace_back(std::move(value));
} catch (const Error&) {
  throw Refusal();  // asking for a size meets an error that waited for a count
}

void Builder::Write(Expression expression, const std::vector<Value>& operands, double bound,
                    Attributes attributes) {
  Step step = NewStep(expression, operands, std::move(attributes));
  Record(step);
  program_.steps.push_back(std::move(step));
  for (Value& value : values_) {
    if (Aliases(value, operands[0]))
      value.bound = BoundIn(value.dtype, std::max(value.bound, bound));
  }
}

void Builder::Read(const Value& value) {
  program_.steps.push_back(
      {.kind = value.is_approximate ? Step::Kind::kReadApproximately : Step::Kind::kRead,
       .operands = {value.id}});
}

bool Builder::Aliases(const Value& a, const Value& b) const {
  return std::ranges::any_of(recordings_, [&](const Recording& recording) {
    return recording.tensors[a.id].is_alias_of(recording.tensors[b.id]);
  });
}

}  // namespace tenuto::fuzz
