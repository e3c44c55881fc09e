// The backward pass. It records ops like any other code, and runs nothing.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "lazy/autograd/derivatives.h"
#include "lazy/ops/support/common.h"
#include "lazy/tensor/access.h"
#include "lazy/tensor/graph_lock.h"
#include "lazy/tensor/placement.h"
#include "tenuto/autograd.h"

namespace tenuto {
namespace {

using lazy::Access;
using lazy::Derivation;
using lazy::DerivationPtr;

const DerivationPtr& DerivationOf(const Tensor& tensor) {
  return lazy::DerivationOf(Access::Impl(tensor));
}

// Such as aten::linear_backward, for errors and profiles.
OpKind BackwardOf(OpKind origin) {
  static absl::NoDestructor<absl::flat_hash_map<OpKind, OpKind>> names;
  const auto [entry, is_new] = names->try_emplace(origin);
  if (is_new) entry->second = OpKind::Intern(absl::StrCat(origin.name(), "_backward"));
  return entry->second;
}

// An op checks data-dependent sizes only when it runs, and a gradient may not need its result. The
// sizes that it would have refused then show as a gradient of the wrong shape.
Tensor Checked(Tensor gradient, const Derivation::Operand& operand) {
  RequireRank(gradient, std::ssize(operand.sizes), "a gradient");
  for (int64_t d = 0; d < std::ssize(operand.sizes); ++d) {
    if (Access::Impl(gradient).value()->type.dims[d] == operand.sizes[d]->type.size) continue;
    gradient = RequireSize(gradient, d, Access::Wrap(operand.sizes[d]), "an operand");
  }
  return gradient;
}

// A number on the CPU may meet tensors on a GPU, and each wants its gradient where it is itself.
Tensor PlacedOn(runtime::Device* device, Tensor gradient) {
  if (!lazy::has_several_devices || device == nullptr) return gradient;
  lazy::Node& node = *Access::Impl(gradient).value();
  if (node.is_unplaced) lazy::Place(node, *device);
  return lazy::Moved(gradient, *device);
}

// Needs the GraphLock. Each step is an op of its own, so a long pass is cut like any long graph.
class BackwardPass {
 public:
  using Visitor = absl::FunctionRef<void(Derivation&, const Tensor& gradient)>;

  BackwardPass(std::optional<bool> retain_graph, bool create_graph)
      : mode_(create_graph), retains_(retain_graph.value_or(create_graph)) {}

  void Seed(const Tensor& output, const Tensor& gradient) {
    const DerivationPtr& derivation = DerivationOf(output);
    if (derivation == nullptr) Fail("the tensor does not require a gradient");
    if (gradient.defined()) {
      const Tensor given = PlacedOn(&lazy::DeviceOf(*Access::Impl(output).value()), gradient);
      return Add(derivation,
                 Cast(RequireShape(given, SizesOf(output), "the gradient"), output.dtype()));
    }
    Tensor one = ones_like(output);
    for (int64_t d = 0; d < output.dim(); ++d) {
      one = RequireSize(one, d, ConstantSize(1), "with no gradient given, the tensor");
    }
    Add(derivation, one);
  }

  // The newest first, so each has its whole gradient by its turn.
  void Run(Visitor visit) {
    while (!waiting_.empty()) {
      const auto [op, gradient, terms] = std::move(waiting_.extract(waiting_.begin()).mapped());
      const lazy::OpScope scope(BackwardOf(op->origin));
      visit(*op, gradient);
      if (op->is_leaf() || AddedInSlice(*op, gradient)) continue;
      lazy::Gradients gradients;
      if (op->rule) {
        gradients = op->rule(*op, gradient);
      } else if (!AddedByScatter(*op, gradient)) {
        gradients = lazy::Differentiate(*op, gradient);
      }
      for (size_t i = 0; i < gradients.size(); ++i) {
        if (!op->Wants(i) || !gradients[i].defined()) continue;
        const Derivation::Operand& operand = op->operands[i];
        Add(operand.source,
            PlacedOn(operand.device, Cast(Checked(gradients[i], operand), operand.dtype)));
      }
      if (!retains_) op->Release();
    }
  }

 private:
  // A tensor that is sliced again and again, as by a loop over time, gathers its gradient in place.
  // Its first few slices are padded with zeros instead, which fuses with their neighbours.
  bool AddedInSlice(const Derivation& op, const Tensor& gradient) {
    const bool is_slice =
        op.kind == aten::select || op.kind == aten::slice || op.kind == aten::narrow;
    if (!is_slice || op.rule || !op.Wants(0)) return false;
    const auto found = waiting_.find(op.operands[0].source->order);
    if (found == waiting_.end() ||
        found->second.terms < (op.kind == aten::narrow ? kFusedPieces : 1)) {
      return false;
    }
    Sizes arguments;
    for (size_t i = 0; i < op.arguments.size(); ++i) arguments.push_back(op.Argument(i));
    Tensor& total = found->second.total;
    total = Copy(total);
    const Tensor slice = RecordView(op.kind, total, arguments, op.attrs);
    lazy::Write(slice, slice + gradient);
    return true;
  }

  // The gathers from one tensor, as for the neighbours of a point, scatter into one gradient. A
  // half type would have to be widened whole for each.
  bool AddedByScatter(const Derivation& op, const Tensor& gradient) {
    if (op.kind != prim::gather || !op.Wants(0) || ir::IsHalf(gradient.dtype())) return false;
    const auto found = waiting_.find(op.operands[0].source->order);
    if (found == waiting_.end()) return false;
    found->second.total = lazy::AddGradientOfGather(op, gradient, found->second.total);
    return true;
  }

  void Add(const DerivationPtr& derivation, const Tensor& gradient) {
    const auto [entry, is_new] = waiting_.try_emplace(derivation->order, derivation, gradient);
    if (is_new) return;
    entry->second.total = entry->second.total + gradient;
    ++entry->second.terms;
  }

  struct Waiting {
    DerivationPtr op;
    Tensor total;
    int terms = 1;
  };
  static constexpr int kFusedPieces = 4;  // the gates of an LSTM

  const AutoGradMode mode_;
  const bool retains_;
  std::map<uint64_t, Waiting, std::greater<>> waiting_;
};

}  // namespace

const Tensor& Tensor::requires_grad_(bool requires_grad) const {
  TENUTO_QUERY("requires_grad_");
  if (requires_grad == this->requires_grad()) return *this;
  if (!is_leaf()) Fail("only a leaf can stop requiring a gradient; use detach");
  if (!is_floating_point()) Fail("a tensor of ", ir::Name(dtype()), " cannot have a gradient");
  DerivationPtr& derivation = Access::Impl(*this).derivation;
  derivation = requires_grad ? std::make_shared<Derivation>() : nullptr;
  if (requires_grad) derivation->origin = lazy::OpScope::Current();
  return *this;
}

bool Tensor::requires_grad() const {
  TENUTO_QUERY("requires_grad");
  return DerivationOf(*this) != nullptr;
}

bool Tensor::is_leaf() const {
  TENUTO_QUERY("is_leaf");
  return !requires_grad() || DerivationOf(*this)->is_leaf();
}

Tensor Tensor::grad() const {
  TENUTO_QUERY("grad");
  return requires_grad() ? DerivationOf(*this)->gradient : Tensor();
}

Tensor& Tensor::mutable_grad() const {
  TENUTO_QUERY("mutable_grad");
  if (!requires_grad() || !is_leaf()) Fail("the tensor is not a leaf that requires a gradient");
  return DerivationOf(*this)->gradient;
}

Tensor Tensor::detach() const {
  TENUTO_OP("detach");
  const NoGradGuard detached;
  return RecordView(prim::require, *this, {ConstantSize(0), ConstantSize(0)});
}

void Tensor::backward(const Tensor& gradient, std::optional<bool> retain_graph,
                      bool create_graph) const {
  const lazy::GraphLock lock;
  BackwardPass pass(retain_graph, create_graph);
  {
    TENUTO_OP("backward");
    pass.Seed(*this, gradient);
  }
  pass.Run([&](Derivation& op, const Tensor& more) {
    if (!op.is_leaf()) return;
    if (op.gradient.defined() && !create_graph) {
      op.gradient.add_(more);
    } else {
      op.gradient = op.gradient.defined() ? op.gradient + more : Copy(more);
    }
  });
}

std::vector<Tensor> autograd::grad(TensorList outputs, TensorList inputs, TensorList grad_outputs,
                                   std::optional<bool> retain_graph, bool create_graph,
                                   bool allow_unused) {
  const lazy::GraphLock lock;
  BackwardPass pass(retain_graph, create_graph);
  absl::flat_hash_map<const Derivation*, Tensor> found;
  std::vector<DerivationPtr> wanted;
  {
    TENUTO_OP("grad");
    if (!grad_outputs.empty() && grad_outputs.size() != outputs.size()) {
      Fail(grad_outputs.size(), " gradients meet ", outputs.size(), " outputs");
    }
    for (const Tensor& input : inputs) {
      if (!input.requires_grad()) Fail("input ", wanted.size(), " does not require a gradient");
      found[wanted.emplace_back(DerivationOf(input)).get()];
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
      pass.Seed(outputs[i], grad_outputs.empty() ? Tensor() : grad_outputs[i]);
    }
  }
  pass.Run([&](const Derivation& op, const Tensor& gradient) {
    if (const auto entry = found.find(&op); entry != found.end()) entry->second = Copy(gradient);
  });
  TENUTO_QUERY("grad");
  std::vector<Tensor> gradients;
  for (const DerivationPtr& input : wanted) {
    if (!gradients.emplace_back(found[input.get()]).defined() && !allow_unused) {
      Fail("no output depends on input ", gradients.size() - 1, "; see allow_unused");
    }
  }
  return gradients;
}

}  // namespace tenuto
