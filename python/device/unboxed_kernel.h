#pragma once

// A shorter way into the table for elementwise ops and products, which most calls are. PyTorch
// takes the GIL for each tensor that it boxes, and again when it unboxes it.

#include <ATen/MemoryOverlap.h>

#include <type_traits>
#include <utility>

#include "python/device/arguments.h"
#include "python/device/table_kernel.h"
#include "python/device/tensors.h"

namespace tenuto::torch_device {

// `Self` is a const reference to a tensor, or for an op in place a mutable one. The rest are
// tensors and numbers.
template <typename Self, typename... Rest>
class UnboxedKernel final : public TableKernel {
 public:
  static constexpr bool kIsInPlace = std::is_same_v<Self, at::Tensor&>;

  UnboxedKernel(std::string_view name, const c10::OperatorHandle& functional,
                const c10::OperatorHandle& called_as)
      : TableKernel(name, functional, called_as), handle_(called_as) {}

  std::conditional_t<kIsInPlace, Self, at::Tensor> operator()(Self self, Rest... rest) {
    if constexpr (kIsInPlace) {
      if (!IsOurs(self) || !TryInPlace(self, rest...)) Boxed(self, rest...);
      return self;
    } else {
      at::Tensor result = TryOutOfPlace(self, rest...);
      return result.defined() ? result : Boxed(self, rest...);
    }
  }

 private:
  at::Tensor TryOutOfPlace(Self self, Rest... rest) const try {
    Converter converter(handle_, /*takes_indices=*/false);
    const aten_device::Argument arguments[] = {converter.Convert(self), converter.Convert(rest)...};
    at::Tensor result;
    entry().Record({arguments, DefaultFloat()},
                   [&](const aten_device::Strided& made) { result = Adopt(made); });
    return result;
  } catch (const Error&) {
    return {};
  } catch (const aten_device::Interrupted&) {
    RaiseInterrupt();
  }

  bool TryInPlace(Self self, Rest... rest) const try {
    if (at::has_internal_overlap(self) == at::MemOverlap::Yes || (Shares(self, rest) || ...)) {
      return false;
    }
    Converter converter(handle_, /*takes_indices=*/false);
    const aten_device::Argument arguments[] = {converter.Convert(self), converter.Convert(rest)...};
    return entry().RecordInPlace({arguments, DefaultFloat()});
  } catch (const Error&) {
    return false;
  } catch (const aten_device::Interrupted&) {
    RaiseInterrupt();
  }

  static bool Shares(const at::Tensor& a, const at::Tensor& b) { return a.is_alias_of(b); }
  static bool Shares(const at::Tensor& /*a*/, const at::Scalar& /*b*/) { return false; }

  // The general kernel deals with all that is unusual, errors included.
  at::Tensor Boxed(Self self, Rest... rest) const {
    c10::Stack stack = {self, rest...};
    TableKernel::operator()(handle_, {}, &stack);
    return std::move(stack.back()).toTensor();
  }

  c10::OperatorHandle handle_;
};

}  // namespace tenuto::torch_device
