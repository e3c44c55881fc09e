#include "lazy/debug/inspect.h"

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

#include "ir/passes/resolve.h"
#include "ir/text/text.h"
#include "lazy/compile/graph_cache.h"
#include "lazy/debug/dumps.h"
#include "lazy/eval/contents.h"
#include "lazy/eval/graph_walk.h"
#include "lazy/eval/loops.h"
#include "lazy/eval/run.h"
#include "lazy/tensor/access.h"
#include "lazy/tensor/placement.h"
#include "lazy/tensor/shared_memory.h"
#include "runtime/devices.h"

namespace tenuto::lazy {
namespace {

std::vector<NodeRef> RootsOf(TensorList tensors) {
  std::vector<NodeRef> roots;
  for (const Tensor& tensor : tensors) roots.emplace_back(Use(Access::Impl(tensor)));
  return roots;
}

ir::Array ToArray(const std::byte* first, const Layout& layout, ir::DType dtype) {
  ir::Array array = {.dtype = dtype};
  for (const ir::Expr& size : layout.dims) array.sizes.push_back(size.constant());
  const int64_t count = symint::Product(layout.dims).constant();
  array.data.resize(count * ir::ByteSize(dtype));
  for (int64_t i = 0; i < count; ++i) {
    int64_t position = 0, rest = i;
    for (size_t d = array.sizes.size(); d-- > 0; rest /= array.sizes[d]) {
      position += rest % array.sizes[d] * layout.strides[d].constant();
    }
    ir::StoreElement(array.data.data(), i, dtype, ir::LoadElement(first, position, dtype));
  }
  return array;
}

}  // namespace

ir::Graph RecordedGraph(TensorList tensors) {
  TENUTO_QUERY("dump_ir");
  GraphWalk walk;
  walk.Build(PointersTo(RootsOf(tensors)), GraphWalk::Purpose::kInspect);
  return walk.call.ToGraph();
}

Snapshot TakeSnapshot(TensorList tensors) {
  TENUTO_QUERY("snapshot");
  const std::vector<NodeRef> roots = RootsOf(tensors);
  // This purpose leaves out a tensor that is only measured.
  const GraphWalk walk = WalkWhenReady(roots, GraphWalk::Purpose::kRun);
  Snapshot snapshot = {.graph = walk.call.ToGraph()};
  snapshot.graph.outputs.clear();
  for (const NodeRef& root : roots) snapshot.graph.outputs.push_back(root->position);
  for (const Node* input : walk.inputs) {
    const ir::Type& type = input->type;
    snapshot.inputs.push_back(
        ToArray(input->buffer->HostView(), {type.dims, ContiguousStrides(type.dims)}, type.dtype));
  }
  return snapshot;
}

ir::Array Read(const Tensor& tensor) {
  TENUTO_QUERY("read");
  const Contents contents = ReadContents(Access::Impl(tensor));
  return ToArray(contents.first, contents.layout, tensor.dtype());
}

void ClearGraphCache() {
  ForgetCompiledGraphs();
  const GraphLock lock;
  ForgetLoops();
}

}  // namespace tenuto::lazy

namespace tenuto {

std::string dump_ir(TensorList tensors, Stage stage) {
  const ir::Graph recorded = lazy::RecordedGraph(tensors);
  if (stage == Stage::kRecorded) return ir::Print(recorded);
  const ir::Resolved resolved = ir::Resolve(recorded);
  const runtime::Device& device =
      tensors.empty() ? runtime::DefaultDevice() : lazy::Opened(tensors[0].device());
  return lazy::Dump(ir::Canonicalize(resolved.graph, resolved.origins), stage, device.target());
}

}  // namespace tenuto
