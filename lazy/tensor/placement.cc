#include "lazy/tensor/placement.h"

#include <cstddef>
#include <utility>
#include <vector>

#include "lazy/eval/contents.h"
#include "lazy/eval/materialize.h"
#include "lazy/tensor/access.h"
#include "lazy/tensor/record.h"
#include "lazy/tensor/shared_memory.h"
#include "runtime/cuda/cuda_device.h"
#include "runtime/devices.h"

namespace tenuto::lazy {
namespace {

// Of the running op.
constinit thread_local runtime::Device* noted = nullptr;
thread_local std::vector<WeakNode> unplaced;

// A GPU wins over the CPU, whose tensors may be mere numbers or indices.
void Prefer(runtime::Device*& chosen, runtime::Device& other) {
  if (chosen == nullptr || chosen->is_host()) chosen = &other;
}

bool MayStayOnHost(const Node& node, size_t operand) {
  return node.operands[operand]->type.rank() == 0 || (node.kind == prim::gather && operand > 0) ||
         (node.kind == prim::scatter && operand > 1);
}

}  // namespace

void PlaceByOperands(Node& node) {
  if (node.type.is_size) return;
  runtime::Device* found = nullptr;
  for (size_t i = 0; i < node.operands.size(); ++i) {
    const Node& operand = *node.operands[i];
    if (operand.type.is_size || operand.is_unplaced) continue;
    NoteDeviceOf(operand);
    runtime::Device& device = DeviceOf(operand);
    // A placeholder is on no device until its function runs.
    if (operand.is_traced || (device.is_host() && MayStayOnHost(node, i))) continue;
    if (found != nullptr && found != &device) {
      throw Error(absl::StrCat(node.origin.short_name(), ": the operands are on two devices, ",
                               Named(*found).str(), " and ", Named(device).str(),
                               "; move one with to(device)"));
    }
    found = &device;
  }
  if (found != nullptr) return Place(node, *found);
  if (!OpScope::IsActive()) return;
  node.is_unplaced = true;
  unplaced.emplace_back(&node);
}

void NoteDeviceOf(const Node& node) {
  if (!node.is_unplaced && OpScope::IsActive()) Prefer(noted, DeviceOf(node));
}

void PlaceWhatIsLeft() {
  for (const WeakNode& weak : unplaced) {
    Node* node = weak.get();
    if (node == nullptr || !node->is_unplaced) continue;
    runtime::Device* device = nullptr;
    for (const Node* operand : node->operands) {
      if (!operand->type.is_size) Prefer(device, DeviceOf(*operand));
    }
    Place(*node, device != nullptr ? *device : DeviceOf(*node));
  }
  unplaced.clear();
  noted = nullptr;
}

void Place(Node& node, runtime::Device& device) {
  node.is_unplaced = false;
  node.device = &device == &runtime::DefaultDevice() ? nullptr : &device;
  has_several_devices |= node.device != nullptr;
}

runtime::Device& DeviceOf(const Node& node) {
  runtime::Device* const device = node.is_unplaced ? noted : node.device;
  return device != nullptr ? *device : runtime::DefaultDevice();
}

runtime::Device& Opened(Device device) {
  return device.is_cuda() ? runtime::cuda::Open(device.index()) : runtime::Host();
}

Device Named(const runtime::Device& device) {
  const int index = device.cuda_index();
  return index < 0 ? Device(kCPU) : Device(kCUDA, index);
}

Tensor Moved(const Tensor& tensor, runtime::Device& device) {
  TensorImpl* const source = &Access::Impl(tensor);
  runtime::Device& home = DeviceOf(*source->base().value());
  if (source->value()->is_traced && traced_moves != nullptr) traced_moves->push_back(&device);
  if (&home == &device || source->value()->is_traced) return tensor;
  const NodeRef value(Use(*source));
  Materialize(value);
  NodeRef copy = NewInput(NewCopy(device, *value->buffer), value->type.dtype, value->type.dims);
  Place(*copy.get(), device);
  Tensor result = Access::NewBase(std::move(copy));
  if (!MayDerive() || DerivationOf(*source) == nullptr) return result;
  DerivationPtr& derivation = Access::Impl(result).derivation;
  derivation =
      Derive([&home](const Derivation&, const Tensor& g) { return Gradients{Moved(g, home)}; },
             {&source, 1});
  derivation->Release();
  return result;
}

}  // namespace tenuto::lazy
