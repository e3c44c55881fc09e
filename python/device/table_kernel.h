#pragma once

#include <ATen/core/boxing/OperatorKernel.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/util/SmallVector.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "aten/device/op.h"

namespace tenuto::torch_device {

// Whether an argument says where or how a factory's result is stored.
bool IsOption(const c10::Argument& formal, bool is_factory);
bool IsFactory(const c10::FunctionSchema& schema);

// The device's general kernel. It records an entry of the table, which is called as itself, in
// place or with `out=`.
class TableKernel : public c10::OperatorKernel {
 public:
  TableKernel(std::string_view name, const c10::OperatorHandle& functional,
              const c10::OperatorHandle& called_as);

  // Replaces the arguments on the stack with the results. If Tenuto does not take the arguments, it
  // leaves them and gives the cause.
  std::optional<std::string> TryToRecord(const c10::OperatorHandle& op, c10::Stack& stack) const;

  void operator()(const c10::OperatorHandle& op, c10::DispatchKeySet keys, c10::Stack* stack) const;

 protected:
  const aten_device::Op& entry() const { return op_; }

 private:
  using Results = c10::SmallVector<at::Tensor, 3>;
  // Which operands may share memory with a tensor that is written.
  enum class Overlap : uint8_t { kAny, kSameElements, kOnlyFirst, kNone };
  struct Source {
    size_t position;
    bool is_dtype = false;
    bool defaults_to_tensors_dtype = false;
  };

  static Overlap OverlapFor(std::string_view name, bool is_pointwise);
  Results Record(const c10::OperatorHandle& op, c10::ArrayRef<c10::IValue> given) const;
  void RequireApart(const at::Tensor& target, c10::ArrayRef<c10::IValue> given) const;
  void WriteBack(c10::ArrayRef<c10::IValue> given, Results& results) const;

  bool is_pointwise_;
  aten_device::Op op_;
  Overlap overlap_;
  bool is_fill_;
  bool is_in_place_ = false;
  bool takes_indices_ = false;
  size_t argument_count_;
  std::vector<Source> sources_;  // of the entry's arguments
  std::vector<size_t> targets_;
  std::optional<size_t> format_, generator_, device_;
};

}  // namespace tenuto::torch_device
