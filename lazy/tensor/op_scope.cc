#include "lazy/tensor/op_scope.h"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <exception>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "base/settings.h"
#include "lazy/compile/disk_cache.h"
#include "lazy/eval/auto_cut.h"
#include "lazy/eval/materialize.h"
#include "lazy/tensor/placement.h"
#include "lazy/tensor/shared_memory.h"
#include "runtime/devices.h"

namespace tenuto::lazy {
namespace {

constinit thread_local ir::OpKind current;
constinit thread_local const void* current_frame = nullptr;

}  // namespace

// The first op reads the settings. A bad one could only abort while the library loads, and in a run
// it would cost the tensors being computed.
std::atomic<bool>& RunsAtOnce() {
  static std::atomic<bool> runs_at_once = [] {
    base::CheckSwitches();
    DiskCacheCap();
    runtime::DefaultDevice();
    return base::IsOn(base::Switch::kRunAtOnce);
  }();
  return runs_at_once;
}

OpScope::OpScope(ir::OpKind op, Role role, const void* frame) : outermost_(!IsActive()) {
  if (!outermost_) return;
  if (role == Role::kRecords) {
    CutIfDue(op);
    if (RunsAtOnce().load(std::memory_order_relaxed)) exceptions_ = std::uncaught_exceptions();
  }
  current = op;
  current_frame = frame;
}

OpScope::~OpScope() noexcept(false) {
  if (!outermost_) return;
  const absl::Cleanup leave = [] {
    current = {};
    current_frame = nullptr;
  };
  if (has_several_devices) PlaceWhatIsLeft();
  if (borrowed_count > 0) {
    ReturnBorrowed();
    if (has_several_devices) PlaceWhatIsLeft();
  }
  if (exceptions_ < 0 || exceptions_ != std::uncaught_exceptions()) return;
  if (const std::exception_ptr error = MaterializeAll()) std::rethrow_exception(error);
}

OpScope::Outside::Outside() : op_(std::exchange(current, {})), frame_(current_frame) {}

OpScope::Outside::~Outside() {
  current = op_;
  current_frame = frame_;
}

const void* OpScope::Frame() { return current_frame; }

ir::OpKind OpScope::Current() { return current; }

bool OpScope::IsActive() { return current != ir::OpKind::Id::kNone; }

int32_t WrapDim(int64_t dim, int64_t rank) {
  const int64_t count = std::max<int64_t>(rank, 1);
  if (dim < -count || dim >= count) {
    Fail<IndexError>("dimension ", dim, " is out of range [", -count, ", ", count - 1, "]");
  }
  return static_cast<int32_t>(dim < 0 ? dim + count : dim);
}

}  // namespace tenuto::lazy
