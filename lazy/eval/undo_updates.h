#pragma once

// In eager, a batch that does not fit fails in the forward pass, and the optimizer never takes its
// step. Here the step has been recorded by then, and the weights would wait for that batch for
// ever.

#include <exception>

namespace tenuto::lazy {

// If the error is for want of memory, each tensor whose update needs a value that cannot be
// computed goes back to its version before that. Gives the error, which says so. Needs the
// GraphLock.
std::exception_ptr UndoHopelessUpdates(const std::exception_ptr& error);

bool IsOutOfMemory(const std::exception_ptr& error);

}  // namespace tenuto::lazy
