#include "lazy/eval/undo_updates.h"

#include <cstddef>

#include <exception>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "lazy/tensor/node.h"
#include "lazy/tensor/tensor_impl.h"
#include "tenuto/error.h"

namespace tenuto::lazy {
namespace {

class HopelessNodes {
 public:
  bool Contains(const Node* root) {
    for (std::vector stack = {root}; !stack.empty();) {
      const Node* node = stack.back();
      const size_t waiting = stack.size();
      bool is_hopeless = (node->is_pending() && node->memory_failures >= Node::kHopelessFailures) ||
                         (node->error && IsOutOfMemory(node->error));
      if (!known_.contains(node)) {
        for (const Node* operand : node->operands) {
          const auto found = known_.find(operand);
          found == known_.end() ? stack.push_back(operand) : void(is_hopeless |= found->second);
        }
      }
      if (stack.size() > waiting) continue;
      known_.try_emplace(node, is_hopeless);
      stack.pop_back();
    }
    return known_.at(root);
  }

 private:
  absl::flat_hash_map<const Node*, bool> known_;
};

}  // namespace

bool IsOutOfMemory(const std::exception_ptr& error) try {
  std::rethrow_exception(error);
} catch (const OutOfMemoryError&) {
  return true;
} catch (const std::exception&) {
  return false;
}

std::exception_ptr UndoHopelessUpdates(const std::exception_ptr& error) try {
  std::rethrow_exception(error);
} catch (const OutOfMemoryError& cause) {
  HopelessNodes hopeless;
  std::vector<std::pair<TensorImpl*, NodeRef>> undone;
  for (TensorImpl* base : TensorImpl::PendingBases()) {
    Node* version = base->value();
    while (version != nullptr && hopeless.Contains(version)) version = version->Replaced();
    if (version != nullptr && version != base->value()) undone.emplace_back(base, version);
  }
  if (undone.empty()) return error;
  for (const auto& [base, version] : undone) base->SetValue(version);
  return std::make_exception_ptr(OutOfMemoryError(
      absl::StrCat(cause.what(), "; ", undone.size(),
                   " tensors that were to be updated from this keep their earlier values")));
} catch (const std::exception&) {
  return error;
}

}  // namespace tenuto::lazy
