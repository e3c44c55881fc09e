#pragma once

// Which device each node belongs to. Everything here needs the GraphLock.
//
// As in PyTorch, an op's results are on its operands' device, and operands on two devices are an
// error. Two kinds may stay on the CPU: a tensor with no dimensions, and indices. What an op makes
// from nothing, such as a constant or a range, has no device until the op ends. Then it joins the
// tensors that the op has touched.
//
// Node::device is null for the default device. Until a tensor is moved off that, nothing here runs.

#include <vector>

#include "lazy/tensor/node.h"
#include "runtime/device.h"
#include "tenuto/device.h"
#include "tenuto/tensor.h"

namespace tenuto::lazy {

constinit inline bool has_several_devices = false;

// Gives a new node its device. Throws if its operands disagree.
void PlaceByOperands(Node& node);
// What the running op makes from nothing goes with this node.
void NoteDeviceOf(const Node& node);
// Called as the outermost op ends.
void PlaceWhatIsLeft();

void Place(Node& node, runtime::Device& device);
runtime::Device& DeviceOf(const Node& node);

// Throws Error, with the cause, for a GPU that cannot be used.
runtime::Device& Opened(Device device);
Device Named(const runtime::Device& device);

// Needs a TENUTO_OP in scope. The tensor itself if it is there. Else it is computed and copied, and
// its gradient will be copied back.
Tensor Moved(const Tensor& tensor, runtime::Device& device);
// A traced tensor cannot move, as all of its function runs on the device of a call. If this is set,
// it collects the devices that were asked for.
constinit inline thread_local std::vector<runtime::Device*>* traced_moves = nullptr;

}  // namespace tenuto::lazy
