#pragma once

// Optimisers, with libtorch's arithmetic and defaults. A change to an option's value, such as a
// schedule for the rate, costs no compilation unless it turns a term on or off.

#include <cstddef>
#include <cstdint>
#include <tuple>
#include <vector>

#include "tenuto/tensor.h"

#pragma GCC visibility push(default)
namespace tenuto::optim {

// `options.name()` reads an option, and `options.name(value)` sets it.
#define TENUTO_OPTION(Type, name, ...)         \
 public:                                       \
  const Type& name() const { return name##_; } \
  auto& name(const Type& value) {              \
    name##_ = value;                           \
    return *this;                              \
  }                                            \
                                               \
 private:                                      \
  Type name##_ = __VA_ARGS__

class SGDOptions {
 public:
  SGDOptions(double lr) : lr_(lr) {}

  TENUTO_OPTION(double, lr, 0);
  TENUTO_OPTION(double, momentum, 0);
  TENUTO_OPTION(double, dampening, 0);
  TENUTO_OPTION(double, weight_decay, 0);
  TENUTO_OPTION(bool, nesterov, false);
};

class AdamWOptions {
 public:
  using Betas = std::tuple<double, double>;
  AdamWOptions(double lr = 1e-3) : lr_(lr) {}

  TENUTO_OPTION(double, lr, 0);
  TENUTO_OPTION(Betas, betas, {0.9, 0.999});
  TENUTO_OPTION(double, eps, 1e-8);
  TENUTO_OPTION(double, weight_decay, 1e-2);
};

#undef TENUTO_OPTION

class Optimizer {
 public:
  Optimizer(const Optimizer&) = delete;
  Optimizer& operator=(const Optimizer&) = delete;
  virtual ~Optimizer() = default;

  // Updates each parameter that has a gradient, and then calls sync(). So the forward pass, the
  // backward pass and the update run as one graph, unless a value was read on the way.
  void step();
  void zero_grad(bool set_to_none = true);
  const std::vector<Tensor>& parameters() const { return parameters_; }

 protected:
  // The parameters must be leaves. Derived classes call sync() once their state exists.
  explicit Optimizer(std::vector<Tensor> parameters);

 private:
  // `steps` counts this parameter's updates, this one included.
  virtual void Update(size_t i, const Tensor& gradient, int64_t steps) = 0;

  std::vector<Tensor> parameters_;
  std::vector<int64_t> steps_;
};

class SGD final : public Optimizer {
 public:
  SGD(std::vector<Tensor> params, SGDOptions defaults);
  SGDOptions& defaults() { return options_; }

 private:
  void Update(size_t i, const Tensor& gradient, int64_t steps) override;

  SGDOptions options_;
  std::vector<Tensor> velocities_;
};

class AdamW final : public Optimizer {
 public:
  explicit AdamW(std::vector<Tensor> params, AdamWOptions defaults = {});
  AdamWOptions& defaults() { return options_; }

 private:
  void Update(size_t i, const Tensor& gradient, int64_t steps) override;

  AdamWOptions options_;
  std::vector<Tensor> means_, mean_squares_;
};

}  // namespace tenuto::optim
#pragma GCC visibility pop
