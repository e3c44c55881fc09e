#pragma once

#include <atomic>
#include <cstdint>

#include "absl/strings/str_cat.h"
#include "ir/op_kind.h"
#include "lazy/tensor/graph_lock.h"
#include "tenuto/error.h"

namespace tenuto::lazy {

// Spans one call of an op. The outermost one on a thread locks the graph, gives its name to errors
// and to the nodes recorded, and is the only place where a long graph is cut.
class OpScope {
 public:
  // Asking for a size or a value never cuts the graph.
  enum class Role : uint8_t { kRecords, kAsks };

  // `frame` is the stack frame of the op's function: see call_site.h.
  explicit OpScope(ir::OpKind op, Role role = Role::kRecords, const void* frame = nullptr);
  OpScope(const OpScope&) = delete;
  OpScope& operator=(const OpScope&) = delete;
  // It runs what reads shared memory, and under set_run_at_once all that was recorded.
  ~OpScope() noexcept(false);

  // Leaves the running op and its lock for a while, so that the user's code may run ops of its own.
  class Outside {
   public:
    Outside();
    Outside(const Outside&) = delete;
    Outside& operator=(const Outside&) = delete;
    ~Outside();

   private:
    ir::OpKind op_;
    const void* frame_;
    GraphUnlock unlock_;
  };

  static ir::OpKind Current();
  static bool IsActive();
  static const void* Frame();

 private:
  GraphLock lock_;
  bool outermost_;
  int exceptions_ = -1;  // those in flight at the start, if the op is to run at once
};

// See set_run_at_once.
std::atomic<bool>& RunsAtOnce();

#define TENUTO_SCOPE(name, role)                                                       \
  static const auto kOpKind = ::tenuto::ir::OpKind::Intern("aten::" name);             \
  const ::tenuto::lazy::OpScope op_scope(kOpKind, ::tenuto::lazy::OpScope::Role::role, \
                                         __builtin_frame_address(0))
#define TENUTO_OP(name) TENUTO_SCOPE(name, kRecords)
#define TENUTO_QUERY(name) TENUTO_SCOPE(name, kAsks)

// Throws "<the user's op>: <cause>".
template <typename Exception = Error, typename... Parts>
[[noreturn]] void Fail(const Parts&... cause) {
  throw Exception(absl::StrCat(OpScope::Current().short_name(), ": ", cause...));
}

// A dimension counted from the front. As in PyTorch, rank 0 allows 0 and -1.
int32_t WrapDim(int64_t dim, int64_t rank);

}  // namespace tenuto::lazy
