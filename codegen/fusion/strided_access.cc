#include "codegen/fusion/strided_access.h"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "codegen/kernel/kernel.h"
#include "symint/rewrite.h"

namespace tenuto::codegen {
namespace {

constexpr int64_t kMaxSplits = 8;

}  // namespace

std::optional<StridedAccess> AsStrides(ir::NodeId buffer, Expr address, const ir::Dims& dims,
                                       Splitting splitting) {
  StridedAccess access = {buffer, std::move(address)};
  const ir::Dims axes = ir::Axes(dims);
  const size_t batch = dims.size() - 2;
  int64_t splits = 0;
  for (size_t d = 0; d < dims.size(); ++d) {
    const bool may_split = splitting >= (d < batch ? Splitting::kBatch : Splitting::kAll);
    std::vector<Loop> work = {{axes[d], dims[d]}};  // the outermost is last
    while (!work.empty()) {
      const Loop loop = std::move(work.back());
      work.pop_back();
      if (loop.variable.is_constant()) continue;
      const std::optional<Expr> stride = Coefficient(access.offset, loop.variable);
      if (stride) {
        if (ContainsKind(*stride, symint::AtomKind::kIndex)) return std::nullopt;
        access.offset = access.offset - (*stride * loop.variable);
        access.axes[d < batch ? 0 : 1 + d - batch].push_back({loop.extent, *stride});
        continue;
      }
      const std::optional<LoopSplit> split =
          may_split && splits < kMaxSplits ? FindSplit(access.offset, loop) : std::nullopt;
      if (!split) return std::nullopt;
      const Expr outer = Expr::Index(loop.variable.id(), split->outer);
      const Expr inner = Expr::Index(ir::kMaxRank + splits++, split->inner);
      access.offset = Substitute(access.offset, {{loop.variable, (outer * split->inner) + inner}},
                                 symint::Divisors::kPositive);
      work.insert(work.end(), {{inner, split->inner}, {outer, split->outer}});
    }
  }
  return access;
}

}  // namespace tenuto::codegen
