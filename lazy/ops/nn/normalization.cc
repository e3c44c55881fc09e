// Softmax and the norms. A half type is widened to float32 and rounded once, at the end.

#include <cstdint>
#include <initializer_list>
#include <limits>
#include <optional>
#include <string_view>
#include <tuple>

#include "lazy/ops/support/common.h"

namespace tenuto {
namespace {

// With the largest value taken off, so that exp cannot overflow.
Tensor Shifted(const Tensor& self, const DimList& dims, DType dtype) {
  RequireDtype(dtype, ir::kFloats);
  const Tensor x = Widen(Cast(self, dtype));
  return x - Reduce(aten::amax, Detached(x), dims, Reduced::kKeptEvenIfEmpty);
}

// The input of a norm over its last dimensions, whose sizes are `shape`.
Tensor EndingWith(Tensor input, SymIntArrayRef shape) {
  RequireDtype(input.dtype(), ir::kFloats);
  if (shape.empty()) Fail("normalized_shape must not be empty");
  RequireMinRank(input, std::ssize(shape), "the input");
  const int64_t leading = input.dim() - std::ssize(shape);
  for (int64_t d = 0; d < std::ssize(shape); ++d) {
    input = RequireSize(input, leading + d, shape[d], "the input");
  }
  return Widen(input);
}

// The input of a norm over channels.
Tensor WithChannels(const Tensor& input) {
  RequireDtype(input.dtype(), ir::kFloats);
  RequireMinRank(input, 2, "the input");
  return Widen(input);
}

// A weight, a bias or a statistic, which may be float32 beside an input of a half type.
Tensor Parameter(const Tensor& parameter, const Tensor& input) {
  if (parameter.dtype() != ir::ComputeType(input.dtype())) RequireSameDtype(input, parameter);
  return Widen(parameter);
}

Tensor ChannelParameter(const Tensor& parameter, const Tensor& input, std::string_view what) {
  return PerChannel(Parameter(parameter, input), input, what);
}

// Statistics are returned in the dtype of the parameters, which must all have the same.
DType StatisticsType(const Tensor& input, std::initializer_list<const Tensor*> parameters) {
  const Tensor* first = nullptr;
  for (const Tensor* parameter : parameters) {
    if (!parameter->defined()) continue;
    if (first == nullptr) first = parameter;
    RequireSameDtype(*first, *parameter);
  }
  return first == nullptr ? input.dtype() : first->dtype();
}

// The statistics keep the reduced dimensions.
struct Standardized {
  Tensor values;
  Tensor mean, variance, inverse_deviation;
};

Standardized Standardize(const Tensor& x, const DimList& dims, double eps) {
  const Tensor mean = Mean(x, dims, Reduced::kKept);
  const Tensor centered = x - mean;
  const Tensor variance = Mean(square(centered), dims, Reduced::kKept);
  const Tensor inverse_deviation = rsqrt(variance + eps);
  return {centered * inverse_deviation, mean, variance, inverse_deviation};
}

Tensor ScaledByChannel(Tensor values, const Tensor& input, const Tensor& weight,
                       const Tensor& bias) {
  if (weight.defined()) values = values * ChannelParameter(weight, input, "the weight");
  if (bias.defined()) values = values + ChannelParameter(bias, input, "the bias");
  return Cast(values, input.dtype());
}

// Folded into one factor and one term for each channel, as in eager.
Tensor ByRunningStatistics(const Tensor& input, const Tensor& weight, const Tensor& bias,
                           const Tensor& running_mean, const Tensor& running_var, double eps) {
  const Tensor x = WithChannels(input);
  if (!running_mean.defined() || !running_var.defined()) {
    Fail("outside training, running_mean and running_var must be given");
  }
  Tensor factor = rsqrt(ChannelParameter(running_var, input, "running_var") + eps);
  if (weight.defined()) factor = factor * ChannelParameter(weight, input, "the weight");
  const Tensor shift = ChannelParameter(running_mean, input, "running_mean") * factor;
  const Tensor term = bias.defined() ? ChannelParameter(bias, input, "the bias") - shift : -shift;
  return Cast((x * factor) + term, input.dtype());
}

// `statistic` is [batch or 1, channels, 1...].
void MoveTowards(const Tensor& running, const Tensor& statistic, const Tensor& input,
                 double momentum, std::string_view what) {
  if (!running.defined()) return;
  const Tensor before = ChannelParameter(running, input, what);
  const Tensor after =
      (before * (1 - momentum)) + (Mean(statistic, {0}, Reduced::kDropped) * momentum);
  // An empty batch has no statistics.
  const Tensor has_elements = ScalarTensor(input.numel(), kBool);
  running.copy_(Detached(Flattened(where(has_elements, after, before))));
}

// Standardizes over `dims`, and updates the running statistics.
Standardized Train(const Tensor& input, const DimList& dims, const Tensor& running_mean,
                   const Tensor& running_var, double momentum, double eps) {
  const Tensor x = WithChannels(input);
  Standardized result = Standardize(x, dims, eps);
  const Tensor count = ScalarTensor(CountOf(x, dims), x.dtype());
  const Tensor unbiased = result.variance * count / (count - Constant(1, x));
  MoveTowards(running_mean, result.mean, input, momentum, "running_mean");
  MoveTowards(running_var, unbiased, input, momentum, "running_var");
  return result;
}

}  // namespace

Tensor softmax(const Tensor& self, int64_t dim, std::optional<ScalarType> dtype) {
  TENUTO_OP("softmax");
  const DType type = dtype.value_or(self.dtype());
  const DimList dims = WrapDims(dim, self.dim());
  const Tensor weights = exp(Shifted(self, dims, type));
  return Cast(weights * reciprocal(Reduce(aten::sum, weights, dims, Reduced::kKept)), type);
}

Tensor log_softmax(const Tensor& self, int64_t dim, std::optional<ScalarType> dtype) {
  TENUTO_OP("log_softmax");
  const DType type = dtype.value_or(self.dtype());
  const DimList dims = WrapDims(dim, self.dim());
  const Tensor shifted = Shifted(self, dims, type);
  return Cast(shifted - log(Reduce(aten::sum, exp(shifted), dims, Reduced::kKept)), type);
}

std::tuple<Tensor, Tensor, Tensor> native_layer_norm(const Tensor& input,
                                                     SymIntArrayRef normalized_shape,
                                                     const Tensor& weight, const Tensor& bias,
                                                     double eps) {
  TENUTO_OP("native_layer_norm");
  const Tensor x = EndingWith(input, normalized_shape);
  const int64_t leading = x.dim() - std::ssize(normalized_shape);
  const Standardized standard = Standardize(x, DimRange(leading, x.dim()), eps);
  const Sizes shape = SizesOf(x, leading, x.dim());
  Tensor result = standard.values;
  if (weight.defined())
    result = result * RequireShape(Parameter(weight, input), shape, "the weight");
  if (bias.defined()) result = result + RequireShape(Parameter(bias, input), shape, "the bias");
  const DType dtype = StatisticsType(input, {&weight, &bias});
  return {Cast(result, input.dtype()), Cast(standard.mean, dtype),
          Cast(standard.inverse_deviation, dtype)};
}

Tensor layer_norm(const Tensor& input, SymIntArrayRef normalized_shape, const Tensor& weight,
                  const Tensor& bias, double eps) {
  TENUTO_OP("layer_norm");
  return std::get<0>(native_layer_norm(input, normalized_shape, weight, bias, eps));
}

Tensor rms_norm(const Tensor& input, SymIntArrayRef normalized_shape, const Tensor& weight,
                std::optional<double> eps) {
  TENUTO_OP("rms_norm");
  const Tensor x = EndingWith(input, normalized_shape);
  const int64_t leading = x.dim() - std::ssize(normalized_shape);
  const double epsilon = x.dtype() == kFloat32 ? std::numeric_limits<float>::epsilon()
                                               : std::numeric_limits<double>::epsilon();
  const Tensor mean_square = Mean(square(x), DimRange(leading, x.dim()), Reduced::kKept);
  Tensor result = x * rsqrt(mean_square + eps.value_or(epsilon));
  if (weight.defined()) {
    result = result * RequireShape(weight, SizesOf(x, leading, x.dim()), "the weight");
  }
  return Cast(result, input.dtype());
}

std::tuple<Tensor, Tensor, Tensor> native_batch_norm(const Tensor& input, const Tensor& weight,
                                                     const Tensor& bias, const Tensor& running_mean,
                                                     const Tensor& running_var, bool training,
                                                     double momentum, double eps) {
  TENUTO_OP("native_batch_norm");
  const DType dtype = StatisticsType(input, {&weight, &bias, &running_mean, &running_var});
  if (!training) {
    return {ByRunningStatistics(input, weight, bias, running_mean, running_var, eps),
            zeros(ConstantSize(0), dtype), zeros(ConstantSize(0), dtype)};
  }
  DimList dims = DimRange(2, input.dim());
  dims.insert(dims.begin(), 0);
  const Standardized standard = Train(input, dims, running_mean, running_var, momentum, eps);
  return {ScaledByChannel(standard.values, input, weight, bias),
          Cast(Flattened(standard.mean), dtype),
          Cast(Flattened(standard.inverse_deviation), dtype)};
}

Tensor batch_norm(const Tensor& input, const Tensor& weight, const Tensor& bias,
                  const Tensor& running_mean, const Tensor& running_var, bool training,
                  double momentum, double eps, bool /*cudnn_enabled*/) {
  TENUTO_OP("batch_norm");
  return std::get<0>(
      native_batch_norm(input, weight, bias, running_mean, running_var, training, momentum, eps));
}

Tensor instance_norm(const Tensor& input, const Tensor& weight, const Tensor& bias,
                     const Tensor& running_mean, const Tensor& running_var, bool use_input_stats,
                     double momentum, double eps, bool /*cudnn_enabled*/) {
  TENUTO_OP("instance_norm");
  if (!use_input_stats)
    return ByRunningStatistics(input, weight, bias, running_mean, running_var, eps);
  const Standardized standard =
      Train(input, DimRange(2, input.dim()), running_mean, running_var, momentum, eps);
  return ScaledByChannel(standard.values, input, weight, bias);
}

std::tuple<Tensor, Tensor, Tensor> native_group_norm(const Tensor& input, const Tensor& weight,
                                                     const Tensor& bias, const SymInt& N,
                                                     const SymInt& C, const SymInt& HxW,
                                                     int64_t group, double eps) {
  TENUTO_OP("native_group_norm");
  if (group < 1) Fail("the number of groups must be positive, but is ", group);
  const SymInt groups = ConstantSize(group);
  const Tensor x = RequireAtMost(WithChannels(input), C % groups, ConstantSize(0),
                                 "the groups must divide the channels");
  // In the input's own sizes, so that the compiler sees which are equal.
  const SymInt positions = CountOf(x, DimRange(2, x.dim()));
  Tensor grouped = Reshaped(x, {x.size(0), groups, x.size(1) / groups, positions});
  grouped = RequireSize(RequireSize(grouped, 0, N, "the input"), 3, HxW, "the input");
  grouped = RequireSize(grouped, 2, C / groups, "the input");
  const Standardized standard = Standardize(grouped, {2, 3}, eps);
  const DType dtype = StatisticsType(input, {&weight, &bias});
  const auto by_group = [&](const Tensor& parameter, std::string_view what) {
    return Reshaped(ChannelParameter(parameter, input, what),
                    {groups, grouped.size(2), ConstantSize(1)});
  };
  Tensor values = standard.values;
  if (weight.defined()) values = values * by_group(weight, "the weight");
  if (bias.defined()) values = values + by_group(bias, "the bias");
  return {Reshaped(Cast(values, input.dtype()), SizesOf(input)),
          Cast(Reshaped(standard.mean, {N, groups}), dtype),
          Cast(Reshaped(standard.inverse_deviation, {N, groups}), dtype)};
}

Tensor group_norm(const Tensor& input, int64_t num_groups, const Tensor& weight, const Tensor& bias,
                  double eps, bool /*cudnn_enabled*/) {
  TENUTO_OP("group_norm");
  RequireMinRank(input, 2, "the input");
  return std::get<0>(native_group_norm(input, weight, bias, input.size(0), input.size(1),
                                       CountOf(input, DimRange(2, input.dim())), num_groups, eps));
}

}  // namespace tenuto
