#include "lazy/tensor/shared_memory.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "lazy/eval/activity.h"
#include "lazy/eval/contents.h"
#include "lazy/eval/materialize.h"
#include "lazy/eval/run.h"
#include "lazy/tensor/access.h"
#include "lazy/tensor/layout.h"
#include "lazy/tensor/open_views.h"
#include "lazy/tensor/placement.h"
#include "runtime/devices.h"
#include "runtime/host/strided_copy.h"
#include "tenuto/error.h"

namespace tenuto::lazy {
namespace {

using runtime::Buffer;
using runtime::BufferPtr;

thread_local std::vector<Tensor> borrowed_bases;

int64_t BytesOf(const ir::Type& type) { return type.numel().constant() * ir::ByteSize(type.dtype); }

NodeRef NewInputLike(const Node& like, BufferPtr buffer) {
  NodeRef node = NewInput(std::move(buffer), like.type.dtype, like.type.dims);
  Place(*node.get(), DeviceOf(like));
  return node;
}

BufferPtr LoanOf(const BufferPtr& own) {
  return std::make_shared<Buffer>(own->device(),
                                  Buffer::Loan{own->PrepareWrite(), own->size(), own});
}

// Gives whatever refers to the storage's present node a private copy of the memory. A loop whose
// gradients all need the same weights keeps one copy of them, and not one for each step.
void CopyForReaders(TensorImpl& base) {
  while (Run::IsAnyReading(*base.value())) Activity::WaitForOneToEnd();
  if (base.shared == nullptr) return;
  SharedMemory& shared = *base.shared;
  const Buffer& memory = *shared.buffer;
  const NodeRef node(base.value());
  base.SetValue(NewInputLike(*node.get(), shared.buffer));
  const Node* last = shared.last_copy.get();
  const bool is_unchanged = memory.device().is_host() && last != nullptr &&
                            last->buffer != nullptr && !Run::IsAnyReading(*last) &&
                            HaveSameBytes(*last->buffer, memory);
  try {
    node->buffer = is_unchanged ? last->buffer : NewCopy(DeviceOf(*node.get()), memory);
    shared.last_copy = WeakNode(node.get());
  } catch (const OutOfMemoryError&) {
    node->error = std::current_exception();
  }
  node->reads_borrowed = false;
}

// The node that this one shows all of, in some order.
const Node* BelowWholeViews(const Node* node) {
  constexpr ir::OpKind kWholeViews[] = {aten::reshape, aten::expand, aten::permute, aten::unsqueeze,
                                        aten::squeeze, aten::flip,   prim::require};
  while (std::ranges::count(kWholeViews, node->kind) > 0) node = node->operands[0];
  return node;
}

// Those of the nodes that something else than these nodes, or a borrowed storage, refers to.
std::vector<NodeRef> HeldOf(const std::vector<NodeRef>& nodes, const std::vector<Tensor>& bases) {
  const uint64_t walk = NewWalk();
  for (const NodeRef& node : nodes) {
    node->walk = walk;
    node->position = 1;  // counts the references that are explained, starting with the list's
  }
  const auto explain = [&](Node* node) { node->position += node->walk == walk ? 1 : 0; };
  for (const NodeRef& node : nodes) std::ranges::for_each(node->operands, explain);
  for (const Tensor& base : bases) explain(Access::Impl(base).value());
  std::vector<NodeRef> held;
  for (const NodeRef& node : nodes) {
    if (node->references > node->position) held.push_back(node);
  }
  return held;
}

// Copies each storage that is held as a whole. Returns what else is held, and has to run.
std::vector<NodeRef> CopyWhatIsHeldWhole(const std::vector<Tensor>& bases) {
  const std::vector<NodeRef> readers = TakeReadersOfBorrowed();
  std::vector<NodeRef> held = HeldOf(readers, bases);
  for (const Tensor& tensor : bases) {
    TensorImpl& base = Access::Impl(tensor);
    const auto shows_base = [&](const NodeRef& n) {
      return BelowWholeViews(n.get()) == base.value();
    };
    if (std::ranges::any_of(held, shows_base)) CopyForReaders(base);
  }
  for (const NodeRef& node : readers) {
    node->reads_borrowed = node->is_pending()
                               ? std::ranges::any_of(node->operands, &Node::reads_borrowed)
                               : node->buffer != nullptr && node->buffer->is_borrowed();
  }
  std::erase_if(held, [](const NodeRef& node) {
    return !node->reads_borrowed || !node->is_pending() || node->is_traced;
  });
  for (const NodeRef& node : readers) node->reads_borrowed = false;
  return held;
}

// A scatter into the whole storage changes a few elements, so it must not copy all the others.
bool ScatteredInPlace(TensorImpl& base, const NodeRef& scatter) {
  if (scatter->kind != prim::scatter || scatter->operands[0] != base.value()) return false;
  const BufferPtr memory = base.shared->buffer;
  {
    // First the values and the indices, so that the memory stays as it is if one of them fails.
    const std::vector<NodeRef> operands(scatter->operands.begin() + 1, scatter->operands.end());
    MaterializeKeepingErrors(operands);
    const auto overlaps = [&](const NodeRef& n) {
      return n->buffer && Overlap(*n->buffer, *memory);
    };
    if (std::ranges::any_of(operands, overlaps)) return false;
  }
  base.ForgetViewValues();
  Node* const old = base.value();
  if (!scatter->is_pending() || old != scatter->operands[0] || old->references > 2) return false;
  base.SetValue(NewInputLike(*old, memory));
  old->may_be_overwritten = true;
  Materialize(scatter);
  if (scatter->buffer != memory) return false;
  base.SetValue(scatter);
  return true;
}

// The host cannot reach this memory, so a run makes the write, in place if it can.
void WriteByRun(TensorImpl& base, absl::FunctionRef<void()> record_write) {
  const BufferPtr memory = base.shared->buffer;
  const NodeRef after = NewInputLike(*base.value(), memory);
  base.value()->may_be_overwritten = true;
  const absl::Cleanup restore = [&] {
    base.ForgetViewValues();
    base.SetValue(after);
  };
  record_write();
  const NodeRef written(base.value());
  Materialize(written);
  if (written->buffer == memory) return;
  memory->device().Copy(memory->PrepareWrite(), written->buffer->address(), memory->size());
}

}  // namespace

Tensor NewSharedBase(runtime::Device& device, void* data, ir::DType dtype, ir::Dims dims,
                     std::shared_ptr<void> owner) {
  NodeRef node = NewInput(nullptr, dtype, std::move(dims));
  Place(*node.get(), device.is_host() ? runtime::DefaultDevice() : device);
  auto shared = std::make_unique<SharedMemory>(std::make_shared<Buffer>(
      device, Buffer::Loan{runtime::HostAddress(data), BytesOf(node->type), std::move(owner)}));
  node->buffer = shared->buffer;
  Tensor tensor = Access::NewBase(std::move(node));
  Access::Impl(tensor).shared = std::move(shared);
  return tensor;
}

std::shared_ptr<void> Share(TensorImpl& tensor, runtime::Device& device, bool for_good) {
  CloseViewsBeforeWrite(tensor);
  TensorImpl& base = tensor.base();
  if (!IsShared(base)) Materialize(NodeRef(base.value()));
  if (base.shared == nullptr) {  // unless another thread has shared it meanwhile
    base.ForgetViewValues();
    // Pending ops and clones must go on seeing the values of today.
    const Node& value = *base.value();
    const bool is_alone = value.references == 1 && value.buffer.use_count() == 1 &&
                          !value.buffer->is_borrowed() && &value.buffer->device() == &device;
    const BufferPtr own = is_alone ? value.buffer : NewCopy(device, *value.buffer);
    auto shared = std::make_unique<SharedMemory>(LoanOf(own), own);
    base.SetValue(NewInputLike(value, shared->buffer));
    base.shared = std::move(shared);
  }
  SharedMemory& shared = *base.shared;
  if (&shared.buffer->device() != &device) {
    Fail("the tensor's memory is shared on ", Named(shared.buffer->device()).str(),
         ", so it cannot be shared on ", Named(device).str(), " too; share a copy");
  }
  if (for_good) shared.own = nullptr;
  std::shared_ptr<void> loan = shared.loan.lock();
  if (loan == nullptr) shared.loan = loan = std::make_shared<BufferPtr>(shared.buffer);
  return loan;
}

bool IsShared(TensorImpl& base) {
  if (base.shared == nullptr) return false;
  if (base.shared->own == nullptr || !base.shared->loan.expired()) return true;
  const BufferPtr& own = base.shared->own;
  runtime::Device& home = DeviceOf(*base.value());
  base.SetValue(NewInputLike(*base.value(), &own->device() == &home ? own : NewCopy(home, *own)));
  base.shared = nullptr;
  return false;
}

void Borrow(TensorImpl& tensor) {
  TensorImpl& base = tensor.base();
  if (!IsShared(base)) return;
  const auto is_base = [&](const Tensor& other) { return &Access::Impl(other) == &base; };
  if (std::ranges::none_of(borrowed_bases, is_base)) {
    borrowed_bases.push_back(Access::Hold(base));
    ++borrowed_count;
  }
  std::vector<Node*> views;
  for (TensorImpl* view = &tensor; view != nullptr; view = view->parent()) {
    views.push_back(view->value());
  }
  for (; !views.empty(); views.pop_back()) NoteReaderOfBorrowed(*views.back());
}

bool IsBorrowing() { return borrowed_count > 0 && !borrowed_bases.empty(); }

void ReturnBorrowed() {
  const std::vector<Tensor> bases = std::exchange(borrowed_bases, {});
  if (bases.empty()) return;
  borrowed_count -= std::ssize(bases);
  for (const Tensor& base : bases) Access::Impl(base).ForgetViewValues();
  MaterializeKeepingErrors(CopyWhatIsHeldWhole(bases));
  // What could not run is left: part of a traced function, or of another thread's op.
  for (const Tensor& tensor : bases) {
    TensorImpl& base = Access::Impl(tensor);
    base.ForgetViewValues();
    if (base.value()->references > 1) CopyForReaders(base);
  }
}

void WriteShared(TensorImpl& target, const NodeRef& value, absl::FunctionRef<void()> record_write) {
  TensorImpl& base = target.base();
  if (base.shared->is_read_only) Fail("the tensor views a read-only array");
  const BufferPtr memory = base.shared->buffer;
  const Layout to = ResolvedLayout(target);
  if (&target == &base && ScatteredInPlace(base, value)) return;
  Materialize(value);
  ReturnBorrowed();
  Materialize(value);  // which throws if it was borrowed itself, and could not be copied
  if (!memory->device().is_host()) return WriteByRun(base, record_write);
  const Layout from = Broadcast({value->type.dims, ContiguousStrides(value->type.dims)}, to.dims);
  if (to.span() == 0) return;
  std::vector<runtime::CopyDimension> dims;
  dims.reserve(to.dims.size());
  for (size_t d = 0; d < to.dims.size(); ++d) {
    dims.push_back({to.dims[d].constant(), from.strides[d].constant(), to.strides[d].constant()});
  }
  const int64_t unit = ir::ByteSize(target.dtype());
  runtime::CopyElements(value->buffer->HostView(),
                        memory->HostMemory() + (to.offset.constant() * unit), dims, unit);
}

}  // namespace tenuto::lazy
