#include "python/device/table_kernel.h"

#include <ATen/MemoryOverlap.h>
#include <ATen/core/Generator.h>
#include <ATen/native/Resize.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "aten/device/memory.h"
#include "python/device/arguments.h"
#include "python/device/tensors.h"

namespace tenuto::torch_device {
namespace {

using aten_device::Argument;
using aten_device::Strided;

bool IsAmong(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name.substr(0, name.find('.'))) != names.end();
}

bool IsDtype(const c10::Argument& formal) {
  const auto optional = formal.real_type()->cast<c10::OptionalType>();
  const c10::TypePtr& type = optional ? optional->getElementType() : formal.real_type();
  return type->kind() == c10::TypeKind::ScalarTypeType;
}

aten_device::Format FormatOf(const c10::IValue& given, const at::Tensor& like) {
  if (given.isNone() || given.toMemoryFormat() == at::MemoryFormat::Preserve) {
    return aten_device::Format::kAsInEager;
  }
  const at::MemoryFormat format = given.toMemoryFormat();
  if (format == at::MemoryFormat::Contiguous) return aten_device::Format::kContiguous;
  if (like.dim() != (format == at::MemoryFormat::ChannelsLast ? 4 : 5)) {
    throw Error("the memory format is for another rank");
  }
  return aten_device::Format::kChannelsLast;
}

}  // namespace

bool IsFactory(const c10::FunctionSchema& schema) {
  return schema.argumentIndexWithName("layout").has_value();
}

bool IsOption(const c10::Argument& formal, bool is_factory) {
  return aten_device::IsLeftOut(formal.name()) || (is_factory && formal.name() == "dtype");
}

TableKernel::Overlap TableKernel::OverlapFor(std::string_view name, bool is_pointwise) {
  // These read other positions than they write, so even the very same tensor will not do.
  if (IsAmong(name,
              {"cat", "gather", "index", "index_select", "kthvalue", "masked_select", "take"})) {
    return Overlap::kNone;
  }
  if (IsAmong(name, {"index_add", "index_copy", "index_put", "index_reduce", "_index_put_impl",
                     "scatter", "scatter_add", "scatter_reduce"})) {
    return Overlap::kOnlyFirst;
  }
  // A fill reads its one value first.
  const bool is_fill = IsAmong(name, {"fill", "masked_fill"});
  return is_pointwise && !is_fill ? Overlap::kSameElements : Overlap::kAny;
}

TableKernel::TableKernel(std::string_view name, const c10::OperatorHandle& functional,
                         const c10::OperatorHandle& called_as)
    : is_pointwise_(std::ranges::count(functional.getTags(), at::Tag::pointwise) > 0),
      op_(name, is_pointwise_),
      overlap_(OverlapFor(name, is_pointwise_)),
      is_fill_(IsAmong(name, {"fill", "zero"})),
      argument_count_(called_as.schema().arguments().size()) {
  const bool is_factory = IsFactory(functional.schema());
  for (size_t i = 0; i < argument_count_; ++i) {
    const c10::Argument& formal = called_as.schema().arguments()[i];
    takes_indices_ |= formal.name() == "indices";
    if (formal.name() == "memory_format") format_ = i;
    if (formal.name() == "generator") generator_ = i;
    if (formal.name() == "device") device_ = i;
    if (formal.is_out()) {
      targets_.push_back(i);
    } else if (!aten_device::IsLeftOut(formal.name())) {
      const bool is_dtype = IsDtype(formal);
      sources_.push_back({i, is_dtype, is_dtype && is_factory});
    }
  }
  // With `out=`, a factory has no argument for its dtype.
  if (is_factory && !targets_.empty()) sources_.push_back({targets_[0], true, true});
  if (targets_.empty() && called_as != functional) {
    is_in_place_ = true;
    targets_ = {0};
  }
}

TableKernel::Results TableKernel::Record(const c10::OperatorHandle& op,
                                         c10::ArrayRef<c10::IValue> given) const {
  if (device_ && !given[*device_].isNone() && given[*device_].toDevice() != TheDevice() &&
      given[*device_].toDevice() != c10::Device(kDeviceType)) {
    throw Error("the result is for another device");
  }
  for (const size_t target : targets_) {
    if (!IsOurs(given[target].toTensor())) ThrowMixedDevices(op, given[target].toTensor());
  }
  Converter converter(op, takes_indices_);
  c10::SmallVector<Argument, 6> arguments;
  for (const Source& source : sources_) {
    const c10::IValue& value = given[source.position];
    if (source.is_dtype && value.isInt()) {
      arguments.emplace_back(RequireElement(value.toScalarType()));
    } else if (source.defaults_to_tensors_dtype) {
      const c10::IValue& like = value.isTensor() ? value : given[0];
      arguments.emplace_back(RequireElement(like.toTensor().scalar_type()));
    } else {
      arguments.push_back(converter.Convert(value));
    }
  }
  aten_device::Op::Call call = {{arguments.data(), arguments.size()}, DefaultFloat()};
  if (!targets_.empty()) {
    call.format = aten_device::Format::kContiguous;
  } else if (format_) {
    call.format = FormatOf(given[*format_], given[0].toTensor());
  }
  if (generator_ && given[*generator_].isGenerator()) {
    call.generator = GeneratorIn(given[*generator_].toGenerator());
    if (call.generator == nullptr) throw Error("the generator is another device's");
  }
  Results results;
  op_.Record(call, [&](const Strided& result) { results.push_back(Adopt(result)); });
  return results;
}

void TableKernel::RequireApart(const at::Tensor& target, c10::ArrayRef<c10::IValue> given) const {
  if (!is_fill_) at::assert_no_internal_overlap(target);
  if (overlap_ == Overlap::kAny) return;
  const auto require = [&](const c10::IValue& value) {
    if (!value.isTensor() || !value.toTensor().defined()) return;
    if (overlap_ == Overlap::kSameElements) {
      at::assert_no_partial_overlap(target, value.toTensor());
    } else {
      at::assert_no_overlap(target, value.toTensor());
    }
  };
  for (size_t i = overlap_ == Overlap::kOnlyFirst ? 1 : 0; i < sources_.size(); ++i) {
    const c10::IValue& value = given[sources_[i].position];
    if (value.isList()) {
      std::ranges::for_each(value.toListRef(), require);
    } else {
      require(value);
    }
  }
}

void TableKernel::WriteBack(c10::ArrayRef<c10::IValue> given, Results& results) const {
  for (size_t i = 0; i < targets_.size(); ++i) {
    const at::Tensor& target = given[targets_[i]].toTensor();
    const at::ScalarType from = results[i].scalar_type(), to = target.scalar_type();
    RequireElement(to);
    if (from != to && !(is_pointwise_ && at::canCast(from, to))) {
      throw Error(c10::str("the result is ", from, ", and the tensor that it is written to ", to));
    }
    if (is_in_place_ && results[i].sizes() != target.sizes()) {
      throw Error("the result has another shape than the tensor that it is written to");
    }
  }
  for (size_t i = 0; i < targets_.size(); ++i) {
    const at::Tensor& target = given[targets_[i]].toTensor();
    if (overlap_ == Overlap::kNone) RequireApart(target, given);  // as it is before it is resized
    if (!is_in_place_) at::native::resize_output(target, results[i].sizes());
    RequireApart(target, given);
    aten_device::Copy(Describe(target), Describe(results[i]));
    results[i] = target;
  }
}

std::optional<std::string> TableKernel::TryToRecord(const c10::OperatorHandle& op,
                                                    c10::Stack& stack) const try {
  const c10::ArrayRef<c10::IValue> given = torch::jit::last(stack, argument_count_);
  Results results = Record(op, given);
  WriteBack(given, results);
  torch::jit::drop(stack, argument_count_);
  for (at::Tensor& result : results) stack.emplace_back(std::move(result));
  return std::nullopt;
} catch (const Error& refusal) {
  return refusal.what();
} catch (const aten_device::Interrupted&) {
  RaiseInterrupt();
}

void TableKernel::operator()(const c10::OperatorHandle& op, c10::DispatchKeySet /*keys*/,
                             c10::Stack* stack) const {
  if (const std::optional<std::string> cause = TryToRecord(op, *stack)) {
    RunOnCpu(op, *stack, *cause);
  }
}

}  // namespace tenuto::torch_device
