#pragma once

// Where the user recorded an op that may fail once it runs. Everything here needs the GraphLock.

#include <array>
#include <cstdint>
#include <exception>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "ir/op_kind.h"

namespace tenuto::lazy {

struct CallSite {
  std::array<const void*, 4> callers = {};
  std::string text;  // if the host language has named it

  std::string Describe() const;
};

// The site of the op that is running on this thread, given its function's stack frame or null.
std::shared_ptr<CallSite> CurrentCallSite(const void* frame);

// A host language such as Python names sites itself. Those made on this thread between two calls
// are one, which this returns, or null. It needs no lock.
std::shared_ptr<CallSite> TakeCallSite();
inline constinit bool host_names_call_sites = false;

struct SitedNode {
  int32_t node;  // in the recorded graph
  ir::OpKind origin;
  std::shared_ptr<const CallSite> site;
};

// The error, with the place where that node was recorded. With no node, the message names the op.
std::exception_ptr WithCallSite(const std::exception_ptr& error, std::span<const SitedNode> sites,
                                int32_t node = -1);

}  // namespace tenuto::lazy
