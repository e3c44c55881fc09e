#include "tenuto/execution.h"

#include <exception>
#include <string>

#include "codegen/compile.h"
#include "ir/canonicalize.h"
#include "ir/resolve.h"
#include "ir/text.h"
#include "lazy/inspect.h"
#include "lazy/materialize.h"
#include "lazy/op_scope.h"
#include "runtime/thread_pool.h"

namespace tenuto {

void sync() {
  TENUTO_QUERY("sync");
  if (const std::exception_ptr error = lazy::MaterializeAll()) std::rethrow_exception(error);
}

std::string dump_ir(TensorList tensors, Stage stage) {
  const ir::Graph recorded = lazy::RecordedGraph(tensors);
  if (stage == Stage::kRecorded) return ir::Print(recorded);
  const ir::Graph canonical = ir::Canonicalize(ir::Resolve(recorded).graph).graph;
  return stage == Stage::kCanonical ? ir::Print(canonical) : codegen::PrintKernels(canonical);
}

void set_num_threads(int count) { runtime::SetNumThreads(count); }

int get_num_threads() { return runtime::NumThreads(); }

}  // namespace tenuto
