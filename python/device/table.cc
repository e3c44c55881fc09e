// Which of ATen's overloads get the table's kernel.

#include <ATen/Context.h>
#include <ATen/core/grad_mode.h>
#include <ATen/ops/_scaled_dot_product_flash_attention_for_cpu.h>
#include <ATen/ops/where.h>
#include <torch/library.h>

#include <algorithm>
#include <cstddef>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "aten/device/op.h"
#include "python/device/table_kernel.h"
#include "python/device/tensors.h"
#include "python/device/unboxed_kernel.h"

namespace tenuto::torch_device {
namespace {

using c10::DispatchKey;
using c10::OperatorHandle;

constexpr std::string_view kPrefix = "aten::";

// PyTorch's definitions of these through views and copies give eager's layouts and aliases.
constexpr std::string_view kLeftToPyTorch[] = {"_unsafe_view",     "copy",
                                               "diagonal_scatter", "lift_fresh_copy",
                                               "select_scatter",   "slice_scatter"};
// Where the table refuses these, PyTorch's definitions through other ops take over.
constexpr std::string_view kCopies[] = {"_to_copy", "clone"};
constexpr std::string_view kAttention = "scaled_dot_product_attention";
// PyTorch would take these apart before the device sees them. Whole, they cost fewer calls.
constexpr std::string_view kKeptWhole[] = {"layer_norm", "linear", "matmul", kAttention};

bool IsIn(const auto& names, std::string_view name) { return std::ranges::count(names, name) > 0; }

bool IsDifferentiatedByParts(const OperatorHandle& op) {
  return op.hasKernelForDispatchKey(DispatchKey::CompositeImplicitAutograd);
}

bool IsView(const OperatorHandle& op) {
  return std::ranges::any_of(op.schema().arguments(), [](const c10::Argument& formal) {
    return formal.alias_info() != nullptr && !formal.alias_info()->isWrite();
  });
}

class CopyKernel final : public TableKernel {
 public:
  using TableKernel::TableKernel;

  void operator()(const OperatorHandle& op, c10::DispatchKeySet /*keys*/, c10::Stack* stack) const {
    const at::Tensor& source = (*stack)[stack->size() - op.schema().arguments().size()].toTensor();
    const bool may_stay = IsOurs(source) && !source.is_complex() && ElementOf(source.scalar_type());
    if (may_stay && !TryToRecord(op, *stack)) return;
    op.callBoxedForDispatchKey(DispatchKey::CompositeExplicitAutograd, *stack);
  }
};

// Whether a mode, a subclass, a transform or forward-mode gradients must see each part of the op.
bool IsWatched(c10::DispatchKeySet keys, c10::ArrayRef<c10::IValue> given) {
  return (keys & c10::after_ADInplaceOrView_keyset).highestPriorityTypeId() != kKey ||
         std::ranges::any_of(given, [](const c10::IValue& value) {
           return value.isTensor() && value.toTensor().defined() &&
                  value.toTensor()._fw_grad(/*level=*/0).defined();
         });
}

bool NeedsGradient(const c10::IValue& value) {
  return value.isTensor() && value.toTensor().defined() && value.toTensor().requires_grad() &&
         at::GradMode::is_enabled();
}

// Through the fused op that has a derivative, where eager would choose that too.
std::optional<at::Tensor> FusedAttention(c10::ArrayRef<c10::IValue> given) {
  const at::Tensor &query = given[0].toTensor(), &key = given[1].toTensor(),
                   &value = given[2].toTensor();
  auto mask = given[3].toOptional<at::Tensor>();
  if (mask && !mask->defined()) mask.reset();
  const bool is_causal = given[5].toBool(), has_groups = given[7].toBool();
  const bool is_usual = query.dim() == 4 && key.dim() == 4 && key.sizes() == value.sizes() &&
                        query.size(0) == key.size(0) && given[4].toDouble() == 0 &&
                        (query.size(1) == key.size(1) || has_groups) &&
                        !(mask && (mask->requires_grad() || is_causal));
  // `sdpa_kernel` sets this for the CPU too. Only the unfused form has a second derivative.
  if (!is_usual || !at::globalContext().userEnabledFlashSDP()) return std::nullopt;
  if (mask && mask->scalar_type() == at::kBool) {
    mask = at::where(*mask, 0.0, -std::numeric_limits<double>::infinity()).to(query.scalar_type());
  }
  return std::get<0>(at::_scaled_dot_product_flash_attention_for_cpu(
      query, key, value, 0, is_causal, mask, given[6].toOptional<double>()));
}

class WholeKernel final : public TableKernel {
 public:
  WholeKernel(std::string_view name, const OperatorHandle& op)
      : TableKernel(name, op, op), is_attention_(name == kAttention) {}

  void operator()(const OperatorHandle& op, c10::DispatchKeySet keys, c10::Stack* stack) const {
    const c10::ArrayRef<c10::IValue> given =
        torch::jit::last(*stack, op.schema().arguments().size());
    if (!IsWatched(keys, given)) {
      if (std::ranges::none_of(given, NeedsGradient)) {
        if (!TryToRecord(op, *stack)) return;
      } else if (auto result = is_attention_ ? FusedAttention(given) : std::nullopt) {
        torch::jit::drop(*stack, given.size());
        stack->emplace_back(std::move(*result));
        return;
      }
    }
    op.callBoxedForDispatchKey(DispatchKey::CompositeImplicitAutograd, *stack);
  }

 private:
  bool is_attention_;
};

template <typename Kernel, typename... Arguments>
void Implement(torch::Library& library, const OperatorHandle& op, const Arguments&... arguments) {
  library.impl(c10::toString(op.operator_name()).c_str(),
               torch::CppFunction::makeFromBoxedFunctor(std::make_unique<Kernel>(arguments...)));
}

// Gives the op the unboxed kernel, if its schema has these arguments after the first tensor.
template <typename... Rest>
bool ImplementUnboxed(torch::Library& library, std::string_view name,
                      const OperatorHandle& functional, const OperatorHandle& op) {
  const c10::FunctionSchema& schema = op.schema();
  const c10::TypePtr types[] = {c10::TensorType::get(), c10::getTypePtrCopy<Rest>()...};
  const auto is_of = [](const c10::Argument& formal, const c10::TypePtr& type) {
    return !formal.is_out() && formal.name() != "indices" && *formal.type() == *type;
  };
  if (!std::ranges::equal(schema.arguments(), types, is_of) || schema.returns().size() != 1 ||
      !is_of(schema.returns()[0], types[0])) {
    return false;
  }
  const std::string full_name = c10::toString(op.operator_name());
  if (schema.is_mutable()) {
    library.impl(full_name.c_str(),
                 UnboxedKernel<at::Tensor&, const Rest&...>(name, functional, op));
  } else {
    library.impl(full_name.c_str(),
                 UnboxedKernel<const at::Tensor&, const Rest&...>(name, functional, op));
  }
  return true;
}

void ImplementEntry(torch::Library& library, std::string_view name,
                    const OperatorHandle& functional, const OperatorHandle& op) {
  if (!ImplementUnboxed<>(library, name, functional, op) &&
      !ImplementUnboxed<at::Tensor>(library, name, functional, op) &&
      !ImplementUnboxed<at::Scalar>(library, name, functional, op) &&
      !ImplementUnboxed<at::Tensor, at::Scalar>(library, name, functional, op)) {
    Implement<TableKernel>(library, op, name, functional, op);
  }
}

// The types of the arguments that an op shares with its in-place and `out=` forms.
std::vector<std::pair<std::string, bool>> Signature(const OperatorHandle& op, bool is_factory) {
  std::vector<std::pair<std::string, bool>> signature;
  for (const c10::Argument& formal : op.schema().arguments()) {
    if (formal.is_out() || IsOption(formal, is_factory)) continue;
    signature.emplace_back(formal.type()->str(), formal.kwarg_only());
  }
  return signature;
}

// ATen's overloads, by their names without the prefix and the overload.
using Overloads = std::multimap<std::string, OperatorHandle, std::less<>>;

Overloads AllOverloads() {
  Overloads all;
  c10::Dispatcher& dispatcher = c10::Dispatcher::singleton();
  for (const c10::OperatorName& name : dispatcher.getAllOpNames()) {
    const std::optional<OperatorHandle> op = dispatcher.findSchema(name);
    if (op && name.name.starts_with(kPrefix)) all.emplace(name.name.substr(kPrefix.size()), *op);
  }
  return all;
}

std::vector<OperatorHandle> VariantsOf(const OperatorHandle& op, std::string_view base,
                                       const Overloads& all) {
  constexpr std::string_view kFunctional = "_functional";
  if (base.ends_with(kFunctional)) base.remove_suffix(kFunctional.size());
  const bool is_factory = IsFactory(op.schema());
  std::vector<OperatorHandle> variants;
  const auto add = [&](std::string_view name, size_t outs) {
    for (auto [each, end] = all.equal_range(name); each != end; ++each) {
      const OperatorHandle& other = each->second;
      const size_t count =
          std::ranges::count_if(other.schema().arguments(), &c10::Argument::is_out);
      if (count == outs && !IsDifferentiatedByParts(other) &&
          Signature(other, is_factory) == Signature(op, is_factory)) {
        variants.push_back(other);
      }
    }
  };
  add(base, op.schema().returns().size());
  add(base.ends_with("__") ? "__i" + std::string(base.substr(2)) : std::string(base) + "_", 0);
  return variants;
}

}  // namespace

void RegisterTable(torch::Library& kernels, torch::Library& above_autograd) {
  const Overloads all = AllOverloads();
  for (const std::string_view name : aten_device::TableNames()) {
    const std::string_view base = name.substr(0, name.find('.'));
    const std::string overload(name.substr(std::min(base.size() + 1, name.size())));
    const std::optional<OperatorHandle> op =
        c10::Dispatcher::singleton().findSchema({std::string(kPrefix).append(base), overload});
    if (!op || IsView(*op) || IsIn(kLeftToPyTorch, base)) continue;
    if (IsIn(kKeptWhole, name)) {
      Implement<WholeKernel>(kernels, *op, name, *op);
      Implement<WholeKernel>(above_autograd, *op, name, *op);
    } else if (IsIn(kCopies, name)) {
      Implement<CopyKernel>(kernels, *op, name, *op, *op);
    } else {
      // PyTorch's own factories choose the dtype and the strides, and then write into the tensor.
      if (!IsFactory(op->schema()) && !IsDifferentiatedByParts(*op)) {
        ImplementEntry(kernels, name, *op, *op);
      }
      for (const OperatorHandle& variant : VariantsOf(*op, base, all)) {
        if (!variant.hasKernelForDispatchKey(kKey)) {
          ImplementEntry(kernels, name, *op, variant);
        }
      }
    }
  }
}

}  // namespace tenuto::torch_device
