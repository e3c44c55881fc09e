// Each op compiles once, whatever its sizes and scalars, and then agrees with the interpreter.
// It also records where its sizes are unknown.

#include <cstddef>
#include <cstdint>
#include <ostream>
#include <tuple>
#include <vector>

#include "gtest/gtest.h"
#include "lazy/debug/inspect.h"
#include "lazy/eval/function.h"
#include "runtime/buffer.h"
#include "runtime/devices.h"
#include "tenuto/tenuto.h"
#include "tests/support/matchers.h"

namespace tenuto::test {
namespace {

// One call's arguments.
struct Arguments {
  SymInt n;       // 0 and 1 among others
  int64_t k;      // from 0 to n
  double real;    // 0, 1 and the exponents that eager treats specially, among others
  Tensor x;       // f32[n, 4]
  Tensor y;       // f32[n + 1, 4], for the ops that need an element
  Tensor ints;    // i32[n, 4], never 0
  Tensor picks;   // i64[n], each in [0, 4)
  Tensor weight;  // f32[4, 4]
};

Arguments MakeArguments(int64_t n, int64_t k, double real) {
  return {n,
          k,
          real,
          MakeTensor(kFloat32, {n, 4}, {0.5, -1.25, 2, 0, 0.75, 3, -0.5}),
          MakeTensor(kFloat32, {n + 1, 4}, {1, -2, 0.25, 1.5, -0.75}),
          MakeTensor(kInt32, {n, 4}, {3, -7, 1, 12, -2}),
          MakeTensor(kInt64, {n}, {2, 0, 3, 3, 1}),
          MakeTensor(kFloat32, {4, 4}, {0.5, -1, 0.25})};
}

struct Program {
  const char* text;
  Tensor (*run)(const Arguments&);
};

std::ostream& operator<<(std::ostream& out, const Program& program) { return out << program.text; }

#define PROGRAM(...)                                                                    \
  Program {                                                                             \
    #__VA_ARGS__, [](const Arguments& arguments) -> Tensor {                            \
      [[maybe_unused]] const auto& [n, k, real, x, y, ints, picks, weight] = arguments; \
      return __VA_ARGS__;                                                               \
    }                                                                                   \
  }

const Program kPrograms[] = {
    // Making.
    PROGRAM(zeros({n, k})),
    PROGRAM(ones_like(x) + empty_like(x).fill_(real)),
    PROGRAM(full({n}, real)),
    PROGRAM(full_like(ints, k)),
    PROGRAM(arange(n)),
    PROGRAM(arange(k, n, k + 1)),
    PROGRAM(arange(real, real + k, 0.5)),
    PROGRAM(arange(-1.5, n, 0.75)),
    PROGRAM(arange(x.size(0), 0, -1 - k)),
    PROGRAM(linspace(real, k, n)),
    PROGRAM(eye(n, k)),
    PROGRAM((manual_seed(k), rand({n}))),
    PROGRAM(randn_like(x)),
    PROGRAM(randint(k, (2 * k) + 1, {n})),
    PROGRAM(randperm(n)),
    PROGRAM(std::get<0>(native_dropout(x, 1.0 / (k + 1), true))),
    // Elementwise.
    PROGRAM(add(x, ints, real)),
    PROGRAM(sub(ints, k, n)),
    PROGRAM(rsub(x, real, k)),
    PROGRAM(x* real / x.size(0)),
    PROGRAM(x.to(kFloat16) * real),
    PROGRAM((k / ints) + div(ints, k + 1, "trunc") + div(x, real, "floor")),
    PROGRAM((k % ints) + fmod(ints, k + 1)),
    PROGRAM(pow(x, real)),
    PROGRAM(pow(x.to(kBFloat16), real)),
    PROGRAM(pow(ints, k)),
    PROGRAM(pow(real, x)),
    PROGRAM(((ints << k) ^ (ints >> k)) & n),
    PROGRAM(logical_xor(x > real, ints == k)),
    PROGRAM(clamp(x, real, k)),
    PROGRAM(where(x > real, x, k)),
    PROGRAM(masked_fill(x, x < 0, real)),
    PROGRAM(isclose(x, x + real, k, k + 1)),
    PROGRAM(sign(x) + frac(x) + round(x) + rsqrt(square(x)) + isinf(reciprocal(x))),
    PROGRAM(gelu(x) + gelu(x, "tanh") + silu(x) + mish(x) + hardswish(x) + log_sigmoid(x)),
    PROGRAM(leaky_relu(x, real) + elu(x, real) + softplus(x, k + 1, n) + hardtanh(x, -k, n)),
    PROGRAM(lerp(x, -x, real) + addcmul(x, x, x, real) + addcdiv(x, x, ints, k)),
    PROGRAM(fmax(x, ints) + nan_to_num(log(x), real, k, -k) + signbit(x)),
    // Views and layout.
    PROGRAM(x.diagonal(k - 1) + 1),
    PROGRAM(x.roll({k, -k}, {0, 1}) + x.roll(k)),
    PROGRAM(x.as_strided({n}, {3}) + 1),
    PROGRAM(repeat_interleave(x, k, 0)),
    PROGRAM(x.reshape({n * 2, 2}) + 1),
    PROGRAM(x.view({-1, 2}).t() + 1),
    PROGRAM(x.t().flatten() + 1),
    PROGRAM(x.unflatten(1, {2, -1}).permute({2, 0, 1}) + 1),
    PROGRAM(x.unsqueeze(0).expand({k, -1, -1}) + 1),
    PROGRAM(x.narrow(0, k, n - k) + 1),
    PROGRAM(x.slice(0, k - 1, n - k, k + 1) + 1),
    PROGRAM(y[k] + y[-k]),
    PROGRAM(y.unfold(0, k, k + 1) + 1),
    PROGRAM(y.as_strided({k, 2}, {3, 1}, k % 2) + 1),
    PROGRAM(x.split(2, 1)[k % 2] + x.chunk(2, 1)[1 - (k % 2)]),
    PROGRAM(x.split_with_sizes({k, n - k})[1] + 1),
    PROGRAM(x.unbind(1)[k % 4] + 1),
    PROGRAM(cat({x.slice(0, 0, k), y, x})),
    PROGRAM(stack({x, x* real}, 1)),
    PROGRAM(x.repeat({k, 2})),
    PROGRAM(x.flip({0, 1})),
    PROGRAM(x.tril(k - 1) - x.triu(-k)),
    PROGRAM(pad(x, {k - 1, 0, n, -k}, "constant", real)),
    PROGRAM(pad(y.t(), {k, n}, "reflect")),
    PROGRAM(pad(y.t(), {k, n}, "replicate")),
    PROGRAM(pad(y.t(), {k, n}, "circular")),
    // In place.
    PROGRAM(x.add_(x, real).mul_(k)),
    PROGRAM((y[k] = real, y)),
    PROGRAM((y.narrow(0, k, n - k).copy_(x.narrow(0, 0, n - k)), y)),
    PROGRAM((x.t()[k % 4].neg_(), x)),
    // Reductions.
    PROGRAM(x.sum() + x.prod(0) + ints.sum(0) + x.count_nonzero()),
    PROGRAM(x - x.mean(0, true)),
    PROGRAM(x.var(0, real) + x.std()),
    PROGRAM(y.amax(0) + y.min()),
    PROGRAM(y.argmax(0) + y.argmin() + std::get<1>(y.min(0))),
    PROGRAM(x.argmax(1)),
    PROGRAM(x.any(0) ^ x.all()),
    PROGRAM(x.cumsum(0) + x.cumprod(1)),
    PROGRAM(softmax(x, 0)),
    PROGRAM(log_softmax(x, 1)),
    PROGRAM(logsumexp(x, 0)),
    PROGRAM(layer_norm(x, {4}, weight[0], weight[1], 1 + k)),
    PROGRAM(layer_norm(x.t(), {n}, picks.to(kFloat32))),
    PROGRAM(std::get<0>(sort(x, 0))),
    PROGRAM(std::get<1>(topk(x, k, 0))),
    PROGRAM(std::get<0>(var_mean(x, 0, real))),
    PROGRAM(searchsorted(x.abs().cumsum(1), x* real)),
    PROGRAM(bucketize(weight, picks.cumsum(0), false, true)),
    PROGRAM(cdist(x, y)),
    PROGRAM(pdist(x, 2.5 + k)),
    // Layers. The batch, the channels and the spatial sizes each take a turn at changing.
    PROGRAM(conv2d(x.view({n, 1, 2, 2}), weight.view({4, 1, 2, 2}), weight[0], 2, 1)),
    PROGRAM(conv2d(y.view({1, n + 1, 2, 2}), y.view({2, n + 1, 2, 1}))),
    PROGRAM(conv2d(y.view({1, 2, 2, n + 1}), weight.view({8, 2, 1, 1}))),
    PROGRAM(conv1d(y.t(), weight.view({4, 1, 4}), {}, 2, 3, 2, 4)),
    PROGRAM(conv_transpose1d(y.t(), weight.view({4, 2, 2}), {}, 2, 0, 1)),
    PROGRAM(col2im(y.t(), {n + 2, 2}, 2, 1, 0, 1)),
    PROGRAM(std::get<1>(max_pool2d_with_indices(y.unsqueeze(0), 3, 2, 1, 1, true))),
    PROGRAM(avg_pool1d(y.t(), 3, 2, 1, true, false)),
    PROGRAM(adaptive_avg_pool2d(y.unsqueeze(0), {k + 2, 3})),
    PROGRAM(std::get<1>(adaptive_max_pool1d(y.t(), k))),
    PROGRAM(batch_norm(x, weight[0], weight[1], weight[2], weight[3].abs(), false, 0, k + 1)),
    PROGRAM((batch_norm(x, {}, {}, weight[0], {}, true, real, 1), weight)),
    PROGRAM(instance_norm(y.t().unsqueeze(0), weight[0], {}, {}, {}, true, 0, k + 1)),
    PROGRAM(group_norm(x, 2, weight[0], weight[1], k + 1)),
    PROGRAM(rms_norm(x.t(), {n}, picks.to(kFloat32), k + 1)),
    PROGRAM(upsample_nearest2d(y.view({1, 1, n + 1, 4}), {k + 1, n + 2}, real, 2)),
    PROGRAM(upsample_bilinear2d(y.view({1, 1, n + 1, 4}), {k + 1, n + 2}, false, real)),
    PROGRAM(grid_sampler_2d(y.view({1, 2, n + 1, 2}), x.view({1, n, 2, 2}), 0, 2, false)),
    PROGRAM(std::get<0>(embedding_bag(weight, picks, arange(k + 1), false, 1))),
    // Products.
    PROGRAM(baddbmm(weight[0][0], x.view({n, 2, 2}), x.view({n, 2, 2}), real, k)),
    PROGRAM(einsum("ii", {matmul(x, x.t())})),
    PROGRAM(einsum("ij,kj,kl->il", {x, y, y})),
    PROGRAM(scaled_dot_product_attention(x.t(), x.t(), weight)),
    PROGRAM(matmul(x, y.t())),
    PROGRAM(matmul(x.t(), x)),
    PROGRAM(matmul(ints.t(), ints)),
    PROGRAM(matmul(x.view({n, 2, 2}), x.view({n, 2, 2}))),
    PROGRAM(linear(x.unsqueeze(0).expand({k, n, 4}), weight, weight[0])),
    PROGRAM(addmm(x, x, weight, real, k)),
    PROGRAM(scaled_dot_product_attention(y, x, x, {}, 0, true, real)),
    PROGRAM(scaled_dot_product_attention(x, x, x, picks > k)),
    // Indexing.
    PROGRAM(embedding(weight, picks)),
    PROGRAM(index_select(y, 1, picks)),
    PROGRAM(gather(x, 1, picks.unsqueeze(1))),
    PROGRAM(scatter(x, 1, picks.unsqueeze(1), real)),
    PROGRAM(scatter_add(weight, 0, picks.unsqueeze(1), x)),
    PROGRAM(weight.index({picks, picks - k % 4})),
    PROGRAM(weight.index_put_({picks}, x, true)),
    PROGRAM(take(y, picks) + take_along_dim(x, picks.unsqueeze(1), 1).sum()),
    PROGRAM(scatter_reduce(weight, 0, picks.unsqueeze(1), x, "mean", false)),
    PROGRAM(index_add(weight, 0, picks, x, real).index_fill(1, picks, k)),
    PROGRAM(masked_scatter(x, x > real, y)),
    PROGRAM(slice_scatter(y, x.slice(0, 0, k), 0, 0, k)),
    PROGRAM(diagonal_scatter(x, x.diagonal(k) * real, k)),
    // Sizes that depend on data.
    PROGRAM(std::get<2>(unique(ints, true, true, true))),
    PROGRAM(std::get<0>(unique_consecutive(picks))),
    PROGRAM(bincount(picks, {}, k)),
    PROGRAM(one_hot(picks)),
    PROGRAM(repeat_interleave(x, picks, 0)),
    PROGRAM(nonzero(x > real)),
    PROGRAM(masked_select(x, x > real).sum()),
    PROGRAM(x[picks > k] * real),
    PROGRAM(x.index_put_({x > real}, k)),
};

using CompilesOnceTest = testing::TestWithParam<Program>;
INSTANTIATE_TEST_SUITE_P(, CompilesOnceTest, testing::ValuesIn(kPrograms));

TEST_P(CompilesOnceTest, ForEverySizeAndScalar) {
  // Starting at 1 tempts the compiler to take equal values for related ones.
  constexpr std::tuple<int64_t, int64_t, double> kCalls[] = {
      {1, 1, 1}, {5, 2, 2}, {0, 0, 0}, {4, 4, 0.5}, {37, 0, 3}, {1, 0, -1}, {2, 1, 1.75}};
  lazy::ClearGraphCache();
  reset_metrics();
  for (const auto& [n, k, real] : kCalls) {
    SCOPED_TRACE(testing::Message() << "n = " << n << ", k = " << k << ", real = " << real);
    const Tensor result = GetParam().run(MakeArguments(n, k, real));
    ASSERT_THAT(result, IsNear(Interpreted(result), 16));
    ASSERT_EQ(metrics().compiles, 1);
  }
}

TEST_P(CompilesOnceTest, ForSizesThatAreUnknownWhileRecording) {
  constexpr int64_t kK = 2;
  constexpr double kReal = 1.75;
  const SymInt n = lazy::NewParameter(/*may_be_negative=*/false);
  const SymInt longer = lazy::NewParameter(/*may_be_negative=*/false);
  const std::vector<Tensor> placeholders = {
      lazy::NewPlaceholder({n, 4}, kFloat32), lazy::NewPlaceholder({longer, 4}, kFloat32),
      lazy::NewPlaceholder({n, 4}, kInt32), lazy::NewPlaceholder({n}, kInt64),
      lazy::NewPlaceholder({4, 4}, kFloat32)};
  manual_seed(0);
  const Tensor traced =
      GetParam().run({n, kK, kReal, placeholders[0].clone(), placeholders[1].clone(),
                      placeholders[2].clone(), placeholders[3].clone(), placeholders[4].clone()});
  const lazy::Function function(std::vector{n, longer}, placeholders, traced);
  for (const int64_t size : {5, 19}) {
    SCOPED_TRACE(testing::Message() << "n = " << size);
    const Arguments arguments = MakeArguments(size, kK, kReal);
    std::vector<lazy::Function::Input> inputs;
    for (const Tensor& input :
         {arguments.x, arguments.y, arguments.ints, arguments.picks, arguments.weight}) {
      const ir::Array array = lazy::Read(input);
      inputs.push_back(
          {runtime::CopyOf(runtime::Host(), array.data.data(), std::ssize(array.data))});
    }
    const lazy::Function::Output output = function.Run(std::vector{size, size + 1}, inputs).front();
    manual_seed(0);
    const ir::Array expected = Interpreted(GetParam().run(arguments));
    ASSERT_THAT(from_blob(output.buffer->HostMemory(), output.sizes, output.dtype),
                IsNear(expected, 16));
  }
}

}  // namespace
}  // namespace tenuto::test
