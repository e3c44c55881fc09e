#include "lazy/op_scope.h"

#include <algorithm>
#include <cstdint>

#include "lazy/auto_cut.h"

namespace tenuto::lazy {
namespace {

constinit thread_local ir::OpKind current;

}  // namespace

OpScope::OpScope(ir::OpKind op, Role role) : outermost_(!IsActive()) {
  if (!outermost_) return;
  if (role == Role::kRecords) CutIfDue(op);
  current = op;
}

OpScope::~OpScope() {
  if (outermost_) current = {};
}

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
