"""The same workloads in JAX. overlapping_boxes is absent: jit refuses a data-dependent size."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
from jax import Array
from workloads import HEADS, LAYERS


def layer_norm(x: Array, scale: Array, shift: Array) -> Array:
    return (x - x.mean(-1, keepdims=True)) * jax.lax.rsqrt(
        x.var(-1, keepdims=True) + 1e-5
    ) * scale + shift


def gated_gelu(w: Sequence[Array], x: Array, gate: Array) -> Array:
    return jax.nn.gelu(x + w[0]) * jax.nn.sigmoid(gate) + x


def add_layer_norm(w: Sequence[Array], x: Array, residual: Array) -> Array:
    return layer_norm(x + residual, w[0], w[1])


def masked_softmax(w: Sequence[Array], scores: Array, keep: Array) -> Array:
    return jax.nn.softmax(jnp.where(keep, scores * 0.125, -1e9), -1)


def blend_uint8(w: Sequence[Array], a: Array, b: Array) -> Array:
    mixed = jnp.clip(jnp.maximum(a, b) - (jnp.minimum(a, b) >> 2), 16, 235)
    return jnp.where(a > 127, mixed, 255 - mixed)


# Matrices arrive transposed, as (in, out): the layout that JAX programs use.
def small_lstm(w: Sequence[Array], x: Array, h: Array, c: Array) -> Array:
    for step in range(8):
        i, f, g, o = jnp.split(x[step] @ w[0] + w[2] + h @ w[1], 4, -1)
        c = jax.nn.sigmoid(f) * c + jax.nn.sigmoid(i) * jnp.tanh(g)
        h = jax.nn.sigmoid(o) * jnp.tanh(c)
    return h


def block(w: Sequence[Array], x: Array, past: Sequence[Array] = ()) -> tuple[Array, Array, Array]:
    q, k, v = (
        t.reshape(*t.shape[:2], HEADS, -1).swapaxes(1, 2) for t in jnp.split(x @ w[0] + w[1], 3, -1)
    )
    if past:
        k, v = jnp.concatenate([past[0], k], 2), jnp.concatenate([past[1], v], 2)
    attended = jax.nn.softmax(q @ k.swapaxes(2, 3) * q.shape[-1] ** -0.5, -1) @ v
    x = layer_norm(x + attended.swapaxes(1, 2).reshape(x.shape) @ w[2] + w[3], w[8], w[9])
    hidden = jax.nn.gelu(x @ w[4] + w[5], approximate=False)
    return layer_norm(x + hidden @ w[6] + w[7], w[10], w[11]), k, v


def encoder(w: Sequence[Array], x: Array) -> Array:
    for layer in range(LAYERS):
        x, _, _ = block(w[12 * layer : 12 * layer + 12], x)
    return x


def decode_step(w: Sequence[Array], x: Array, *cache: Array) -> tuple[Array, ...]:
    grown = []
    for layer in range(LAYERS):
        x, k, v = block(w[12 * layer : 12 * layer + 12], x, cache[2 * layer : 2 * layer + 2])
        grown += [k, v]
    return x, *grown
