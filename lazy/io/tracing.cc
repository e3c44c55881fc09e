#include "lazy/io/tracing.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "files/file.h"
#include "lazy/eval/foreign_arrays.h"
#include "lazy/eval/materialize.h"
#include "lazy/eval/random_keys.h"
#include "lazy/tensor/access.h"
#include "lazy/tensor/placement.h"
#include "lazy/tensor/shared_memory.h"
#include "lazy/tensor/writes.h"
#include "runtime/devices.h"
#include "runtime/host/generator.h"
#include "runtime/serialized/signature.h"
#include "tenuto/autograd.h"
#include "tenuto/execution.h"
#include "tenuto/trace.h"

namespace tenuto {
namespace {

using files::Refuse;

// The buffer with the tensor's elements in order. It lets go of the tensor, so that the buffer has
// no other owner if the tensor had none.
runtime::BufferPtr TakeBuffer(Tensor& tensor) {
  TENUTO_QUERY("run");
  const lazy::NodeRef node(lazy::Use(lazy::Access::Impl(tensor)));
  lazy::Materialize(node);
  runtime::BufferPtr buffer = node->buffer;
  tensor = Tensor();
  return buffer;
}

bool IsTraced(const Tensor& tensor) {
  TENUTO_QUERY("run");
  return lazy::NodeRef(lazy::Use(lazy::Access::Impl(tensor)))->is_traced;
}

// That of the arguments, or if none has a say, of the tensors that the function has captured.
runtime::Device& DeviceFor(const lazy::Function& function, const std::vector<Tensor>& arguments) {
  TENUTO_QUERY("run");
  runtime::Device* found = function.captured_device();
  for (const Tensor& argument : arguments) {
    runtime::Device& device = lazy::DeviceOf(*lazy::Access::Impl(argument).base().value());
    if (device.is_host() && argument.dim() == 0) continue;
    if (found != nullptr && found != &device) {
      lazy::Fail("the arguments and the function's own tensors are on two devices, ",
                 lazy::Named(*found).str(), " and ", lazy::Named(device).str());
    }
    found = &device;
  }
  return found != nullptr ? *found : runtime::DefaultDevice();
}

}  // namespace

lazy::Tracing lazy::Trace(std::string_view caller, std::vector<InputType> inputs,
                          const TensorFunction& function) {
  const ReadOnlyCaptures read_only;
  Tracing tracing = {std::move(inputs)};
  std::vector<SymInt> parameters;
  const auto size_of = [&](Dim& dim) {
    if (dim.name.empty()) return SymInt(dim.min);
    const auto number =
        std::ranges::find(tracing.named, dim.name, &Dim::name) - tracing.named.begin();
    if (number == std::ssize(tracing.named)) {
      if (dim.min < 0 || dim.min > dim.max) Refuse(caller, ": ", dim.name, " has no range");
      tracing.named.push_back(dim.such_as(std::clamp(dim.example, dim.min, dim.max)));
      parameters.push_back(NewParameter(/*may_be_negative=*/false));
    }
    dim = tracing.named[number];
    return parameters[number];
  };
  std::vector<Tensor> placeholders, arguments;
  for (InputType& type : tracing.types) {
    std::vector<SymInt> sizes;
    std::ranges::transform(type.dims, std::back_inserter(sizes), size_of);
    // The function may write to its argument.
    arguments.push_back(placeholders.emplace_back(NewPlaceholder(sizes, type.dtype)).clone());
  }
  sync();  // so that a weight is stored, and not the ops that made it
  TracedKeys keys;
  const absl::Cleanup restore = [outer = std::exchange(traced_moves, &tracing.moves)] {
    traced_moves = outer;
  };
  const std::vector<Tensor> results = function(arguments);
  if (GradMode::is_enabled() && std::ranges::any_of(results, &Tensor::requires_grad)) {
    Refuse(caller,
           ": a result requires a gradient, which a call would lose; detach the tensors that the "
           "function uses, or trace it with gradients off");
  }
  std::ranges::copy(keys.placeholders, std::back_inserter(placeholders));
  tracing.random_keys = std::ssize(keys.placeholders);
  tracing.function = std::make_unique<Function>(parameters, placeholders, results);
  return tracing;
}

struct TracedFunction::Impl {
  [[gnu::visibility("hidden")]] explicit Impl(lazy::Tracing given) : tracing(std::move(given)) {}
  lazy::Tracing tracing;
};

TracedFunction::TracedFunction(const std::vector<InputType>& inputs, const TensorFunction& function)
    : impl_(std::make_shared<Impl>(lazy::Trace("TracedFunction", inputs, function))) {}

std::vector<Tensor> TracedFunction::operator()(std::vector<Tensor> arguments) const {
  const lazy::Tracing& tracing = impl_->tracing;
  runtime::RequireArgumentCount(tracing.types, arguments.size());
  runtime::NamedSizes named;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (GradMode::is_enabled() && arguments[i].requires_grad()) {
      Refuse("run: a traced function has no gradient, so argument ", i,
             " must not require one; detach it");
    }
    if (IsTraced(arguments[i])) {
      Refuse(
          "run: a traced function cannot be called on the values of another trace; call the "
          "function that it was made from");
    }
    runtime::CheckArgument(tracing.types[i], arguments[i].dtype(), arguments[i].sizes().vec(),
                           named);
  }
  std::vector<int64_t> parameters;
  parameters.reserve(tracing.named.size());
  for (const Dim& dim : tracing.named) parameters.push_back(named.at(dim.name));
  runtime::Device& device = DeviceFor(*tracing.function, arguments);
  for (const runtime::Device* target : tracing.moves) {
    if (target == &device) continue;
    Refuse("run: all of a traced function runs on ", lazy::Named(device).str(),
           ", but it moves a tensor to ", lazy::Named(*target).str(),
           "; move its arguments or results instead");
  }
  std::vector<lazy::Function::Input> inputs;
  inputs.reserve(arguments.size() + tracing.random_keys);
  for (Tensor& argument : arguments) inputs.push_back({TakeBuffer(argument)});
  for (auto& [buffer, may_overwrite] : inputs)
    may_overwrite = buffer.use_count() == 1 && !buffer->is_borrowed();
  for (int64_t i = 0; i < tracing.random_keys; ++i) {
    const int64_t key = runtime::NextKey();
    inputs.push_back({runtime::CopyOf(device, &key, sizeof(key))});
  }
  std::vector<Tensor> results;
  for (auto& [buffer, dtype, sizes] : tracing.function->Run(parameters, inputs, device)) {
    results.push_back(lazy::TensorOver(std::move(buffer), dtype, sizes, &device));
  }
  return results;
}

}  // namespace tenuto
