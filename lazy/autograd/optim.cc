#include "tenuto/optim.h"

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "tenuto/tenuto.h"

namespace tenuto::optim {
namespace {

void RequireInRange(std::string_view what, double value,
                    double limit = std::numeric_limits<double>::infinity()) {
  if (value >= 0 && value < limit) return;
  throw Error(absl::StrCat(what, " must be at least 0 and below ", limit, ", but is ", value));
}

std::vector<Tensor> ZerosLike(const std::vector<Tensor>& tensors) {
  std::vector<Tensor> zeros;
  zeros.reserve(tensors.size());
  for (const Tensor& tensor : tensors) zeros.push_back(zeros_like(tensor));
  return zeros;
}

}  // namespace

Optimizer::Optimizer(std::vector<Tensor> parameters)
    : parameters_(std::move(parameters)), steps_(parameters_.size()) {
  for (size_t i = 0; i < parameters_.size(); ++i) {
    if (!parameters_[i].is_leaf())
      throw Error(absl::StrCat("Optimizer: parameter ", i, " is not a leaf"));
  }
}

void Optimizer::step() {
  const NoGradGuard no_grad;
  for (size_t i = 0; i < parameters_.size(); ++i) {
    const Tensor gradient = parameters_[i].grad();
    if (gradient.defined()) Update(i, gradient, ++steps_[i]);
  }
  sync();
}

void Optimizer::zero_grad(bool set_to_none) {
  for (const Tensor& parameter : parameters_) {
    if (!parameter.grad().defined()) continue;
    parameter.mutable_grad() = set_to_none ? Tensor() : parameter.grad().detach().zero_();
  }
}

SGD::SGD(std::vector<Tensor> params, SGDOptions defaults)
    : Optimizer(std::move(params)), options_(defaults), velocities_(parameters().size()) {
  RequireInRange("SGD: lr", options_.lr());
  RequireInRange("SGD: momentum", options_.momentum());
  RequireInRange("SGD: weight_decay", options_.weight_decay());
  if (options_.nesterov() && (options_.momentum() == 0 || options_.dampening() != 0)) {
    throw Error("SGD: nesterov needs a momentum and no dampening");
  }
  if (options_.momentum() != 0) velocities_ = ZerosLike(parameters());
  sync();
}

void SGD::Update(size_t i, const Tensor& gradient, int64_t steps) {
  const Tensor& parameter = parameters()[i];
  Tensor direction = gradient;
  if (options_.weight_decay() != 0) direction = direction.add(parameter, options_.weight_decay());
  if (const double momentum = options_.momentum(); momentum != 0) {
    Tensor& velocity = velocities_[i];
    if (!velocity.defined()) velocity = zeros_like(parameter);
    velocity.mul_(momentum).add_(direction, steps == 1 ? 1.0 : 1 - options_.dampening());
    direction = options_.nesterov() ? direction.add(velocity, momentum) : velocity;
  }
  parameter.add_(direction, -options_.lr());
}

AdamW::AdamW(std::vector<Tensor> params, AdamWOptions defaults)
    : Optimizer(std::move(params)),
      options_(std::move(defaults)),
      means_(ZerosLike(parameters())),
      mean_squares_(ZerosLike(parameters())) {
  RequireInRange("AdamW: lr", options_.lr());
  RequireInRange("AdamW: eps", options_.eps());
  RequireInRange("AdamW: weight_decay", options_.weight_decay());
  RequireInRange("AdamW: the first beta", std::get<0>(options_.betas()), 1);
  RequireInRange("AdamW: the second beta", std::get<1>(options_.betas()), 1);
  sync();
}

void AdamW::Update(size_t i, const Tensor& gradient, int64_t steps) {
  const auto [beta1, beta2] = options_.betas();
  const auto bias = [&](double beta) { return 1 - std::pow(beta, static_cast<double>(steps)); };
  means_[i].lerp_(gradient, 1 - beta1);
  mean_squares_[i].mul_(beta2).addcmul_(gradient, gradient, 1 - beta2);
  const Tensor spread = (mean_squares_[i].sqrt() / std::sqrt(bias(beta2))) + options_.eps();
  parameters()[i]
      .mul_(1 - (options_.lr() * options_.weight_decay()))
      .addcdiv_(means_[i], spread, -options_.lr() / bias(beta1));
}

}  // namespace tenuto::optim
