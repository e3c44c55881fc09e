#include "lazy/inspect.h"

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <mutex>
#include <vector>

#include "lazy/access.h"
#include "lazy/graph_cache.h"
#include "lazy/materialize.h"
#include "lazy/shared_memory.h"
#include "lazy/storage.h"
#include "lazy/trace.h"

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
  Trace trace;
  trace.Build(RootsOf(tensors), Trace::Purpose::kInspect);
  return trace.call.ToGraph();
}

Snapshot TakeSnapshot(TensorList tensors) {
  TENUTO_QUERY("snapshot");
  const std::unique_lock<std::mutex> turn = LockExecution();
  const std::vector<NodeRef> roots = RootsOf(tensors);
  Trace trace;
  trace.Build(roots, Trace::Purpose::kRun);  // which leaves out a tensor that is only measured
  Snapshot snapshot = {.graph = trace.call.ToGraph()};
  snapshot.graph.outputs.clear();
  for (const NodeRef& root : roots) snapshot.graph.outputs.push_back(root->position);
  for (const Node* input : trace.inputs) {
    const ir::Type& type = input->type;
    snapshot.inputs.push_back(
        ToArray(input->buffer->data(), {type.dims, ContiguousStrides(type.dims)}, type.dtype));
  }
  return snapshot;
}

ir::Array Read(const Tensor& tensor) {
  TENUTO_QUERY("read");
  const Contents contents = ReadContents(Access::Impl(tensor));
  return ToArray(contents.first, contents.layout, tensor.dtype());
}

void ClearGraphCache() {
  const std::unique_lock<std::mutex> turn = LockExecution();
  ForgetCompiledGraphs();
}

}  // namespace tenuto::lazy
