#pragma once

// Running pending nodes. These need the GraphLock, and let go of it while they wait, so a node
// that the caller goes on to use must be held by a NodeRef.

#include <exception>
#include <span>

#include "lazy/tensor/node.h"

namespace tenuto::lazy {

// Gives the node its buffer, or throws its error.
void Materialize(const NodeRef& node);

// Gives each node its buffer or its error.
void MaterializeKeepingErrors(std::span<const NodeRef> roots);

// Computes every tensor that is held. One that fails keeps its error, and the first is returned.
std::exception_ptr MaterializeAll();

// The same for a cut, which reads nothing and takes only this thread's tensors. A device that runs
// behind the host is not waited for. The last iterations of a loop are left pending, unless that
// would leave all of it, and memory is short.
void StartAll(bool is_memory_short);

// Makes a size, or all the dimensions of a tensor, constant. Runs only what decides them.
void ResolveShape(const NodeRef& node);
// The same as far as what has already run allows.
void RefreshShape(const NodeRef& node);
// For ops that compare shapes: visits a node once for each new count, and leaves errors to reads.
void RefreshStaleShape(const NodeRef& node);

}  // namespace tenuto::lazy
