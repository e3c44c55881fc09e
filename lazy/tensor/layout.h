#pragma once

// The strides that PyTorch would give a tensor. They decide what aliases, and where a read finds
// the elements of a view. Compiled code never sees them.

#include <cstdint>
#include <optional>
#include <utility>

#include "ir/graph.h"
#include "lazy/tensor/tensor_impl.h"

namespace tenuto::lazy {

// In elements, within the storage.
struct Layout {
  ir::Dims dims, strides;
  ir::Expr offset;

  bool is_contiguous() const;
  // Of a layout that is all constants: its lowest position, and the distance past its highest.
  int64_t lowest() const;
  int64_t span() const;
};

ir::Dims ContiguousStrides(const ir::Dims& dims);

// The layout expanded to `dims`, all constants. Throws if it does not broadcast to them.
Layout Broadcast(const Layout& layout, const ir::Dims& dims);

// It may hold counts, but none that has been computed. It runs only what an open view needs.
Layout SymbolicLayout(TensorImpl& tensor);
// All constants. Runs what that takes, and throws if a view's delayed check fails.
Layout ResolvedLayout(TensorImpl& tensor);

// The strides with which `dims` views the same elements in order, if there are any.
std::optional<ir::Dims> ReshapedStrides(const Layout& layout, const ir::Dims& dims);

}  // namespace tenuto::lazy
