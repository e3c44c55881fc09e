// Autocast on the device casts the ops that it casts on the CPU, and in the same way.

#include <ATen/autocast_mode.h>
#include <torch/library.h>

#include <algorithm>
#include <cstdint>
#include <span>
#include <string_view>

#include "python/device/tensors.h"

namespace tenuto::torch_device {
namespace {

enum class Policy : uint8_t { kNarrow, kWidestOperand, kFloat32 };

// PyTorch tells which ops the CPU casts, but not how. Those in neither list run in float32.
constexpr std::string_view kNarrow[] = {"_addmm_activation",
                                        "_convolution",
                                        "_native_multi_head_attention",
                                        "addbmm",
                                        "addmm",
                                        "baddbmm",
                                        "bmm",
                                        "conv1d",
                                        "conv2d",
                                        "conv3d",
                                        "conv_tbc",
                                        "conv_transpose1d",
                                        "conv_transpose2d",
                                        "conv_transpose3d",
                                        "linalg_vecdot",
                                        "linear",
                                        "matmul",
                                        "mkldnn_rnn_layer",
                                        "mm",
                                        "prelu",
                                        "scaled_dot_product_attention"};
constexpr std::string_view kWidestOperand[] = {"cat", "index_copy", "stack"};
// The CPU has no such ops. Their gates come from narrow products, and their states must match.
constexpr const char* kCells[] = {"_thnn_fused_gru_cell", "_thnn_fused_lstm_cell"};

at::ScalarType Widest(std::span<const c10::IValue> given, at::ScalarType dtype) {
  for (const c10::IValue& value : given) {
    if (value.isTensor()) dtype = at::autocast::prioritize(dtype, value.toTensor(), kDeviceType);
    if (value.isTensorList()) dtype = Widest(value.toListRef(), dtype);
  }
  return dtype;
}

c10::IValue Cast(const c10::IValue& value, at::ScalarType dtype) {
  if (value.isTensor()) return at::autocast::cached_cast(dtype, value.toTensor(), kDeviceType);
  if (!value.isTensorList()) return value;
  c10::List<at::Tensor> list;
  for (const c10::IValue& each : value.toListRef()) list.push_back(Cast(each, dtype).toTensor());
  return list;
}

template <Policy kPolicy>
void CallWithCasts(const c10::OperatorHandle& op, c10::Stack* stack) {
  const c10::impl::ExcludeDispatchKeyGuard not_again(c10::DispatchKey::AutocastPrivateUse1);
  const std::span<c10::IValue> given = std::span(*stack).last(op.schema().arguments().size());
  at::ScalarType dtype = at::autocast::get_autocast_dtype(kDeviceType);
  if (kPolicy == Policy::kWidestOperand) dtype = Widest(given, dtype);
  if (kPolicy == Policy::kFloat32) dtype = at::kFloat;
  for (c10::IValue& value : given) value = Cast(value, dtype);
  op.callBoxed(stack);
}

torch::CppFunction KernelFor(std::string_view name) {
  if (std::ranges::count(kNarrow, name) > 0) {
    return torch::CppFunction::makeFromBoxedFunction<CallWithCasts<Policy::kNarrow>>();
  }
  if (std::ranges::count(kWidestOperand, name) > 0) {
    return torch::CppFunction::makeFromBoxedFunction<CallWithCasts<Policy::kWidestOperand>>();
  }
  return torch::CppFunction::makeFromBoxedFunction<CallWithCasts<Policy::kFloat32>>();
}

}  // namespace

void RegisterAutocast(torch::Library& aten_ops, torch::Library& other_ops) {
  constexpr std::string_view kPrefix = "aten::";
  other_ops.fallback(torch::CppFunction::makeFallthrough());
  c10::Dispatcher& dispatcher = c10::Dispatcher::singleton();
  for (const c10::OperatorName& name : dispatcher.getAllOpNames()) {
    const auto op = dispatcher.findSchema(name);
    if (op && name.name.starts_with(kPrefix) &&
        op->hasKernelForDispatchKey(c10::DispatchKey::AutocastCPU)) {
      aten_ops.impl(c10::toString(name).c_str(), KernelFor(name.name.substr(kPrefix.size())));
    }
  }
  for (const char* cell : kCells) {
    aten_ops.impl(cell,
                  torch::CppFunction::makeFromBoxedFunction<CallWithCasts<Policy::kNarrow>>());
  }
}

}  // namespace tenuto::torch_device
