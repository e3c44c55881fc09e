#pragma once

// Seeing what Tenuto does. See also tenuto/profile.h.

#include <cstdint>
#include <functional>
#include <string>

#include "tenuto/tensor.h"

#pragma GCC visibility push(default)
namespace tenuto {

enum class Stage : uint8_t {
  kRecorded,   // the graph as the ops recorded it, with today's sizes
  kCanonical,  // with symbolic sizes, simplified
  kKernels,    // fused into loops
  kLlvmIr,
  kAssembly,
  kGraphviz,  // a picture of the canonical graph, with a cluster for each kernel
};

// The pending work behind the tensors, as text. Runs nothing.
std::string dump_ir(TensorList tensors, Stage stage = Stage::kRecorded);

// Calls `work`, and tells of this thread's runs in it: what forced each, why each compilation
// happened, and why ops were not fused. The wording may change between releases.
std::string explain(const std::function<void()>& work);

// Makes each op run before it returns, so that an error is thrown where the op is called. It is
// slow. The default is whether TENUTO_RUN_AT_ONCE is on.
void set_run_at_once(bool enabled);

}  // namespace tenuto
#pragma GCC visibility pop
