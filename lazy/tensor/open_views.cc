#include "lazy/tensor/open_views.h"

#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/container/flat_hash_map.h"
#include "lazy/eval/materialize.h"
#include "lazy/tensor/access.h"
#include "lazy/tensor/layout.h"
#include "lazy/tensor/shared_memory.h"
#include "tenuto/error.h"

namespace tenuto::lazy {
namespace {

absl::flat_hash_map<TensorImpl*, ViewIf>& OpenViews() {
  static absl::NoDestructor<absl::flat_hash_map<TensorImpl*, ViewIf>> views;
  return *views;
}

// If only the view itself leads to its base, then no one can tell it from a copy.
bool IsOnlyWayToBase(const TensorImpl& view) {
  for (const TensorImpl* above = view.parent(); above != nullptr; above = above->parent()) {
    if (above->references() > 1) return false;
  }
  return view.base().shared == nullptr;
}

bool StaysView(TensorImpl& view, ViewIf condition) try {
  if (IsOnlyWayToBase(view)) return false;
  const Tensor parent =
      Access::Hold(*view.parent());  // another thread may close the view meanwhile
  const NodeRef value(view.value());
  ResolveShape(value);
  const Layout layout = ResolvedLayout(Access::Impl(parent));
  if (condition == ViewIf::kContiguous) return layout.is_contiguous();
  return ReshapedStrides(layout, value->type.dims).has_value();
} catch (const Error&) {
  return false;  // the count has failed, and reading the copy will say so
}

}  // namespace

Tensor NewOpenView(TensorImpl& parent, ViewStep step, NodeRef value, ViewIf condition) {
  Tensor tensor = Access::Wrap(new TensorImpl(parent, std::move(step), std::move(value)));
  TensorImpl& view = Access::Impl(tensor);
  OpenViews().emplace(&view, condition);
  view.Open(/*is_contiguous=*/condition == ViewIf::kContiguous);
  // The user's writes to shared memory come with no warning.
  if (IsShared(view.base())) CloseViewsUpTo(view);
  return tensor;
}

TensorImpl* FirstOpenView(TensorImpl& tensor) {
  TensorImpl* first = nullptr;
  for (TensorImpl* view = &tensor; view->may_change_base(); view = view->parent()) {
    if (OpenViews().contains(view)) first = view;
  }
  return first;
}

void CloseViewsUpTo(TensorImpl& tensor) {
  while (TensorImpl* view = FirstOpenView(tensor)) {
    const bool stays_view = StaysView(*view, OpenViews().at(view));
    if (OpenViews().erase(view) > 0 && !stays_view) view->BecomeBase(NodeRef(Use(*view)));
  }
}

void CloseViewsBeforeRead(TensorImpl& tensor) {
  TensorImpl* view = FirstOpenView(tensor);
  if (view == nullptr) return;
  if (!IsOnlyWayToBase(*view)) {
    MaterializeKeepingErrors({{NodeRef(view->base().value()), NodeRef(view->value())}});
  }
  CloseViewsUpTo(tensor);
}

void CloseViewsBeforeWrite(TensorImpl& tensor) {
  CloseViewsUpTo(tensor);
  TensorImpl& base = tensor.base();
  while (std::exchange(base.may_have_open_views, false)) {
    std::vector<Tensor> views;
    for (const auto& [view, condition] : OpenViews()) {
      if (&view->base() == &base) views.push_back(Access::Hold(*view));
    }
    for (const Tensor& view : views) CloseViewsUpTo(Access::Impl(view));
  }
}

void ForgetOpenView(TensorImpl& view) noexcept { OpenViews().erase(&view); }

}  // namespace tenuto::lazy
