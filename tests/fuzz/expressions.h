#pragma once

// What random programs are made of. `d` and `e` are dimensions of `x`, `dims` is some or all of
// them in a random order, and `k` is from 1 to 3. `n` and `s` change from run to run.

#include <tuple>

#include "tenuto/tenuto.h"
#include "tests/fuzz/program.h"

namespace tenuto::fuzz {

// Whole numbers stay whole, and at most treble.
inline constexpr Expression kWholeUnary[] = {
    EXPRESSION(-x),
    EXPRESSION(x.abs()),
    EXPRESSION(~x),
    EXPRESSION(x.relu()),
    EXPRESSION(x.to(dtype)),
    EXPRESSION(x + s),
    EXPRESSION(s - x),
    EXPRESSION(x* k),
    EXPRESSION(x > s - 1),
    EXPRESSION(x.clamp(0, s + 1)),
    EXPRESSION(x % (s + 2)),
    EXPRESSION(x >> s),
    EXPRESSION(full_like(x, s)),
    EXPRESSION(randint_like(x, 4)),
};

inline constexpr Expression kFractionalUnary[] = {
    EXPRESSION(x * 0.3),
    EXPRESSION(x / (s + 1)),
    EXPRESSION(x.abs().sqrt()),
    EXPRESSION(x.floor()),
    EXPRESSION(x.pow(2)),
    EXPRESSION(x + Size(x, d)),
    EXPRESSION(fmod(x * 5, k + 2) + 1),
    EXPRESSION(floor_divide(x, k + 1)),
};

inline constexpr Expression kWholeBinary[] = {
    EXPRESSION(x + y),
    EXPRESSION(x - y),
    EXPRESSION(x* y),
    EXPRESSION(add(x, y, s)),
    EXPRESSION(maximum(x, y)),
    EXPRESSION(minimum(x, y)),
    EXPRESSION(x < y),
    EXPRESSION(x == y),
    EXPRESSION(x ^ y),
    EXPRESSION(logical_and(x, y)),
    EXPRESSION(where(x > 0, x, y)),
    EXPRESSION(where(y > s, 1, x)),
};

inline constexpr Expression kDivisions[] = {
    EXPRESSION(x / y),
    EXPRESSION(floor_divide(x, where(y == 0, 3, y))),
    EXPRESSION(x % where(y == 0, 3, y)),
};

inline constexpr Expression kViews[] = {
    EXPRESSION(x.permute(dims)),
    EXPRESSION(x.transpose(d, e)),
    EXPRESSION(x.reshape(Shape(dims))),
    EXPRESSION(x.reshape({-1})),
    EXPRESSION(x.flatten(d, e)),
    EXPRESSION(x.reshape({Size(x, 0) * Size(x, 1), Size(x, 2)})),
    EXPRESSION(x.reshape({Size(x, d), -1})),
    EXPRESSION(x.narrow(d, 0, Size(x, d) / k * k).unflatten(d, {Size(x, d) / k, k})),
    EXPRESSION(x.unsqueeze(d)),
    EXPRESSION(x.unsqueeze(-1)),
    EXPRESSION(x.diagonal(s - 1, d, e)),
    EXPRESSION(x.slice(d, s)),
    EXPRESSION(x.slice(d, 0, -k)),
    EXPRESSION(x.slice(d, s, {}, k)),
    EXPRESSION(x.slice(d, -n[k], n[0], s + 1)),
    EXPRESSION(x.narrow(d, Size(x, d) / 2, Size(x, d) / 2)),
    EXPRESSION(x.narrow(d, 1, Size(x, d) - 1)),
    EXPRESSION(x.select(d, Size(x, d) / 2)),
    EXPRESSION(x.select(d, -1)),
    EXPRESSION(x.unsqueeze(0).expand({n[k], -1})),
    EXPRESSION(x.unsqueeze(1).expand({-1, n[k], -1})),
    EXPRESSION(x.unsqueeze(2).expand({-1, -1, n[k]})),
    // Windows that do not overlap, since a write to those that do is undefined.
    EXPRESSION(x.unfold(d, Size(x, d).min(k), s + k)),
};

// Each has the shape of `x`, with the elements elsewhere.
inline constexpr Expression kRearrangements[] = {
    EXPRESSION(x.flip(d)),
    EXPRESSION(x.flip(dims)),
    EXPRESSION(x.roll({s - 1}, d)),
    EXPRESSION(slice_scatter(x, x.slice(d, 0, -1), d, 1)),
    EXPRESSION(x.permute(dims).reshape(x.sym_sizes())),
    EXPRESSION(cat({x.narrow(d, Size(x, d) / 2, Size(x, d) - (Size(x, d) / 2)),
                    x.narrow(d, 0, Size(x, d) / 2)},
                   d)),
    EXPRESSION(constant_pad_nd(constant_pad_nd(x, {1, 0}), {0, -1})),
};

inline constexpr Expression kCopies[] = {
    EXPRESSION(x.clone()),
    EXPRESSION(constant_pad_nd(x, {s, k}, 1)),
    EXPRESSION(constant_pad_nd(x, {k, 0, s, n[k]}, 1)),
    EXPRESSION(constant_pad_nd(x, {-Size(x, -1).min(s), k - 1, 1, 0})),
    EXPRESSION(x.unfold(d, Size(x, d).min(k), s + 1).clone()),
    EXPRESSION(x.clone().as_strided({x.numel() / 4, x.numel().min(2)}, {s, 1}).clone()),
    EXPRESSION(x.narrow(d, 0, x.size(d) - x.size(d)).clone()),
    EXPRESSION(pad(x, {1, s}, "replicate")),
    EXPRESSION(pad(x, {1, 1}, "circular")),
    EXPRESSION(x.tril(s - 1)),
    EXPRESSION(x.triu(k - 2)),
    EXPRESSION(x.repeat({k, s + 1})),
};

inline constexpr Expression kJoins[] = {
    EXPRESSION(cat({x, y}, d)),
    EXPRESSION(cat({y, x, y}, d)),
    EXPRESSION(cat({x, cat({y, x}, d)}, d)),
    EXPRESSION(cat({x, y, x.slice(d, s), y.flip(e), x, y * 1}, d)),
    EXPRESSION(stack({x, x.flip(d)}, e)),
};

// Adding 0 removes -0, as the maximum of 0 and -0 may be either.
inline constexpr Expression kReductions[] = {
    EXPRESSION(x.sum(dims, flag)),
    EXPRESSION(x.sum(-1, flag)),
    EXPRESSION(x.sum()),
    EXPRESSION(amax(x + false, dims, flag)),
    EXPRESSION(amin(x + false, dims, flag)),
    EXPRESSION(x.argmax(d, flag)),
    EXPRESSION(x.any(dims, flag)),
    EXPRESSION(x.all(dims, flag)),
    EXPRESSION(x.sign().prod(d, flag)),
};

inline constexpr Expression kRatios[] = {
    EXPRESSION(x.mean(dims, flag)),
    EXPRESSION(x.sum(dims, flag).abs().sqrt()),
    EXPRESSION(x.to(kInt32).prod(d, flag)),
};

inline constexpr Expression kScans[] = {
    EXPRESSION(x.cumsum(d)),
    EXPRESSION(x.cumsum(-1)),
    EXPRESSION(x.sign().cumprod(d)),
};

// The last dimensions of `x` and `y` are equal.
inline constexpr Expression kProducts[] = {
    EXPRESSION(matmul(x, y.transpose(-1, -2))),
    EXPRESSION(matmul(x, y.transpose(-1, -2).clone())),
    EXPRESSION(matmul(y, x.transpose(-1, -2))),
    EXPRESSION(matmul(x.flip(-1), y.slice(-2, s, {}, 2).transpose(-1, -2))),
    EXPRESSION(linear(x, y, y.select(-1, 0)).relu()),
    EXPRESSION(matmul(x, y.select(0, 0).flatten().slice(0, 0, Size(x, -1)))),
};

// `y` holds indices for the first dimension of `x`.
inline constexpr Expression kLookups[] = {
    EXPRESSION(index_select(x, 0, y.flatten()).transpose(0, d)),
    EXPRESSION(index_select(x.transpose(0, d), d, y.flatten())),
    EXPRESSION(embedding(x, y)),
    EXPRESSION(x.index({y - Size(x, 0)})),
    EXPRESSION(x.index({y, y % Size(x, 1).max(1)})),
};

inline constexpr Expression kScatters[] = {
    EXPRESSION(scatter(x, d, y, z)),
    EXPRESSION(scatter(x, d, y, s)),
    EXPRESSION(scatter_add(x, d, y, z)),
    EXPRESSION(scatter_reduce(x, d, y, z, "amax", flag)),
    EXPRESSION(x.transpose(0, d).index_put({y.flatten()}, s, flag)),
};

inline constexpr Expression kScattersInPlace[] = {
    EXPRESSION(x.scatter_(d, y, z)),
    EXPRESSION(x.scatter_add_(d, y, z)),
};

inline constexpr Expression kSorts[] = {
    EXPRESSION(std::get<0>(sort(x, d, flag))),
    EXPRESSION(argsort(x, d, flag)),
    EXPRESSION(std::get<0>(topk(x, Size(x, d).min(s), d, flag))),
    EXPRESSION(std::get<1>(topk(x, Size(x, d) / 2, d, flag))),
};

inline constexpr Expression kMasks[] = {
    EXPRESSION(nonzero(x)),
    EXPRESSION(nonzero(x > s)),
    EXPRESSION(std::get<0>(unique(x))),
    EXPRESSION(repeat_interleave(x, arange(Size(x, d)) % 2, d)),
    EXPRESSION(masked_select(x, x > s - 1)),
    EXPRESSION(x.index({arange(Size(x, 0)) % 3 < s})),
    EXPRESSION(x.slice(d, 0, nonzero(x == s).size(0))),
    EXPRESSION(x.slice(d, nonzero(x == s).size(0) % 3, {}, k)),
};

// `y` broadcasts to `x`, and may share its storage.
inline constexpr Expression kWrites[] = {
    EXPRESSION(x.copy_(y)),
    EXPRESSION(x.add_(y)),
    EXPRESSION(x.mul_(y)),
    EXPRESSION(x.fill_(s)),
    EXPRESSION(x.add_(s)),
    EXPRESSION(x.masked_fill_(y > 0, s)),
    EXPRESSION(x.index_put_({x > s}, 1)),
    EXPRESSION(x.slice(d, 1).copy_(x.slice(d, 0, -1))),
    EXPRESSION(x.slice(d, 0, -1).add_(x.slice(d, 1))),
    EXPRESSION(x.select(d, 0).add_(x.select(d, -1))),
};

// Nothing is computed from these.
inline constexpr Expression kInexact[] = {
    EXPRESSION(softmax(x, d)),
    EXPRESSION(log_softmax(x, d)),
    EXPRESSION(softmax(x, d).transpose(d, e) * x.transpose(d, e)),
    EXPRESSION(layer_norm(x, {Size(x, -1)})),
    EXPRESSION(x.var(d, 0, flag)),
    EXPRESSION(gelu(x) + x.tanh()),
    EXPRESSION(scaled_dot_product_attention(x / 4, x / 4, x, {}, 0, flag)),
};

}  // namespace tenuto::fuzz
