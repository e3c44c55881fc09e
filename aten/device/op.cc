#include "aten/device/op.h"

#include <algorithm>
#include <complex>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/container/inlined_vector.h"
#include "absl/functional/overload.h"
#include "aten/device/call_sites.h"
#include "aten/device/layout.h"
#include "aten/device/memory.h"
#include "aten/device/result_layout.h"
#include "aten/device/storage.h"
#include "aten/table/table.h"
#include "lazy/eval/random_keys.h"
#include "lazy/ops/algebra/numbers.h"
#include "lazy/ops/support/common.h"
#include "tenuto/ops.h"

namespace tenuto::aten_device {
namespace {

using aten_ops::Pairs;
using aten_ops::Value;

Value ValueOf(const Number& number) {
  return std::visit(absl::Overload{[](std::complex<double> complex) { return Value(complex); },
                                   [](auto real) { return Value(Scalar(real)); }},
                    number);
}

Value ValueOf(const HostScalar& scalar) {
  const ScalarType dtype = scalar.element.dtype;
  const auto* complex = std::get_if<std::complex<double>>(&scalar.value);
  if (complex == nullptr) return ScalarTensor(std::get<Scalar>(ValueOf(scalar.value)), dtype);
  return Pairs{Paired(ScalarTensor(complex->real(), dtype), ScalarTensor(complex->imag(), dtype))};
}

Value ValueOf(const Strided& tensor) {
  return tensor.element.is_complex ? Value(Pairs{Read(tensor)}) : Value(Read(tensor));
}

Value ValueOf(const std::vector<Strided>& list) {
  if (std::ranges::any_of(list, [](const Strided& each) { return each.element.is_complex; })) {
    std::vector<Pairs> pairs;
    for (const Strided& each : list) {
      if (!each.element.is_complex) Fail("a list mixes real and complex tensors");
      pairs.push_back({Read(each)});
    }
    return pairs;
  }
  std::vector<Tensor> tensors;
  tensors.reserve(list.size());
  for (const Strided& each : list) tensors.push_back(each.storage == 0 ? Tensor() : Read(each));
  return tensors;
}

Value ValueOf(Element element) {
  return element.is_complex ? Value(aten_ops::ComplexDtype{element.dtype}) : Value(element.dtype);
}

Value ValueOf(const std::vector<int64_t>& list) {
  return std::vector<SymInt>(list.begin(), list.end());
}

Value ValueOf(const std::vector<double>& list) { return list; }
Value ValueOf(std::string_view text) { return text; }
Value ValueOf(std::monostate none) { return none; }

aten_ops::Values ValuesOf(std::span<const Argument> arguments) {
  aten_ops::Values values;
  for (const Argument& argument : arguments) {
    values.push_back(std::visit([](const auto& held) { return ValueOf(held); }, argument));
  }
  return values;
}

struct Result {
  Address storage = 0;
  Integers sizes, strides;
  Element element;
};

Result Store(Value value, const Op::Call& call, const LayoutRule& rule) {
  auto* pairs = std::get_if<Pairs>(&value);
  Tensor tensor = std::move(pairs != nullptr ? pairs->tensor : std::get<Tensor>(value));
  if (!tensor.defined()) return {};
  Result result = {.sizes = ShapeOf(tensor), .element = {tensor.dtype(), pairs != nullptr}};
  if (pairs != nullptr) result.sizes.pop_back();
  Order order;
  if (call.format == Format::kAsInEager) order = rule.order_of(call.arguments, result.sizes);
  if (call.format == Format::kChannelsLast) order = ChannelsLast(result.sizes.size());
  result.strides = call.format == Format::kAsInEager
                       ? ResultStrides(rule, call.arguments, result.sizes, order)
                       : DenseStrides(result.sizes, order);
  if (pairs != nullptr && !order.empty()) order.push_back(std::ssize(order));
  result.storage = NewStorage(std::move(tensor), order);
  return result;
}

}  // namespace

Op::Op(std::string_view name, bool is_pointwise)
    : entry_(aten_ops::FindEntry(name)), layout_rule_(&LayoutRuleFor(name, is_pointwise)) {}

void Op::Record(const Call& call, const std::function<void(const Strided&)>& take) const {
  absl::InlinedVector<Result, 3> results;
  const absl::Cleanup free_the_untaken = [&] {
    for (const Result& result : results) {
      if (result.storage != 0) Free(result.storage);
    }
  };
  {
    const lazy::OpScope scope(static_cast<ir::OpKind::Id>(entry_->origin));
    const lazy::KeysFrom keys(call.generator != nullptr ? &call.generator->get() : nullptr);
    for (Value& value : entry_->Record(ValuesOf(call.arguments), call.default_float)) {
      results.push_back(Store(std::move(value), call, *layout_rule_));
    }
  }
  if (const auto site = lazy::TakeCallSite()) name_call_site(*site);
  for (Result& result : results) {
    take({std::exchange(result.storage, 0), 0, result.sizes, result.strides, result.element});
  }
}

bool Op::RecordInPlace(const Call& call) const {
  const auto& target = std::get<Strided>(call.arguments[0]);
  {
    const lazy::OpScope scope(static_cast<ir::OpKind::Id>(entry_->origin));
    aten_ops::Values results = entry_->Record(ValuesOf(call.arguments), call.default_float);
    auto* result = std::get_if<Tensor>(results.data());
    if (result == nullptr || Element{result->dtype()} != target.element ||
        !std::ranges::equal(ShapeOf(*result), target.sizes)) {
      return false;
    }
    Write(target, std::move(*result));
  }
  if (const auto site = lazy::TakeCallSite()) name_call_site(*site);
  return true;
}

std::vector<std::string_view> TableNames() {
  std::vector<std::string_view> names;
  for (const aten_ops::Entry* entry : aten_ops::AllEntries()) names.emplace_back(entry->name);
  return names;
}

bool IsLeftOut(std::string_view argument) { return aten_ops::IsLeftOut(argument); }

}  // namespace tenuto::aten_device
