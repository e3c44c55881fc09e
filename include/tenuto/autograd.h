#pragma once

// Gradients. See also Tensor::requires_grad_, backward, grad and detach.

#include <optional>
#include <vector>

#include "tenuto/array_ref.h"
#include "tenuto/tensor.h"

#pragma GCC visibility push(default)
namespace tenuto {

// Whether this thread's ops remember how to differentiate their results. At first they do.
class GradMode {
 public:
  static bool is_enabled();
  static void set_enabled(bool enabled);
};

// Sets the GradMode for as long as it lives.
class AutoGradMode {
 public:
  explicit AutoGradMode(bool enabled) { GradMode::set_enabled(enabled); }
  AutoGradMode(const AutoGradMode&) = delete;
  AutoGradMode& operator=(const AutoGradMode&) = delete;
  ~AutoGradMode() { GradMode::set_enabled(previous_); }

 private:
  bool previous_ = GradMode::is_enabled();
};

class NoGradGuard : public AutoGradMode {
 public:
  NoGradGuard() : AutoGradMode(false) {}
};

namespace autograd {

// The gradient of the outputs for each input, leaving every `grad()` as it is. `grad_outputs`
// weighs the outputs, and may be left out for those of one element. With `allow_unused`, an input
// that no output depends on gets an undefined tensor.
std::vector<Tensor> grad(TensorList outputs, TensorList inputs, TensorList grad_outputs = {},
                         std::optional<bool> retain_graph = {}, bool create_graph = false,
                         bool allow_unused = false);

}  // namespace autograd
}  // namespace tenuto
#pragma GCC visibility pop
