#pragma once

// Records a user's function on placeholders for its signature, to export it or to call it.

#include <memory>
#include <string_view>
#include <vector>

#include "lazy/eval/function.h"
#include "tenuto/export.h"

namespace tenuto::lazy {

struct Tracing {
  std::vector<InputType> types;  // in which dimensions of one name have one range
  std::vector<Dim> named;        // by the function's parameters
  int64_t random_keys = 0;       // the inputs that follow those of the types
  std::unique_ptr<const Function> function;
  std::vector<runtime::Device*> moves;  // see traced_moves
};

// `caller` begins any message.
Tracing Trace(std::string_view caller, std::vector<InputType> inputs,
              const TensorFunction& function);

}  // namespace tenuto::lazy
