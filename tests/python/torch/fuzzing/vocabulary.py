"""The names that a program can use. Each means the same in every library."""

import contextlib
import math

import numpy as np
import torch
from torch.utils.checkpoint import checkpoint

from fuzzing.libraries import DTYPES


def _with_edges(x):
    """Every third element becomes one of its dtype's extremes."""
    if x.dtype == torch.bool:
        return x
    limits = (torch.finfo if x.is_floating_point() else torch.iinfo)(x.dtype)
    edges = [limits.min, limits.max]
    if x.is_floating_point():
        edges += [torch.nan, torch.inf, -torch.inf, -0.0, limits.tiny / 2, 0.1, -2.5]
    places = x.view(-1)[::3]
    places.copy_(torch.tensor(edges, dtype=x.dtype).repeat(len(places))[: len(places)])
    return x


def _inputs(library, call):
    def make(dims, dtype_name, seed):
        shape, dtype = [call.sizes[dim] for dim in dims], getattr(torch, DTYPES[dtype_name])
        generator = torch.Generator().manual_seed(seed + 100 * call.salt)
        numbers = torch.randint(-4, 5, shape, generator=generator)
        if dtype.is_floating_point and seed % 2:
            numbers = numbers + torch.rand(shape, generator=generator, dtype=torch.float64)
        return library.put(_with_edges(numbers.to(dtype)) if seed % 3 == 0 else numbers.to(dtype))

    def twin(x, dtype_name, dims, seed):
        return x.detach() if call.inputs_overlap else make(dims, dtype_name, seed)

    return make, twin


def _operands(library):
    m = library.m

    def tame(x):
        """Small whole numbers, whose sums are exact in any order, and no negative zero."""
        if not x.is_floating_point():
            return x.clone()
        return x.float().nan_to_num().clamp(0, 3).round().abs()

    def small(x):
        return (tame(x).long() % 4).float()

    def whole(x):
        """Integers, whose bytes have no NaN's payload among them."""
        return tame(x).int() if x.is_floating_point() or x.dtype == m.bool else x

    def real(x, dtype):
        return x.double().nan_to_num().clamp(-9, 9).to(dtype)

    def counting(shape):
        return library.arange(math.prod(shape)).reshape(list(shape))

    def weights(shape, dtype):
        """Eighths from -1 to 1, which every float dtype holds."""
        return (counting(shape) * 7 % 17 - 8).to(dtype) / 8

    def tenths(x, dtype):
        return ((counting(x.shape) % 15 - 7).double() / 10).to(dtype)

    def running(like):
        """A batch norm's mean and variance."""
        return like.detach() / 2, like.detach().abs() + 1

    def index(numbers, x, dim):
        return tame(numbers).long() % max(x.size(dim), 1)

    def crowded(x, dim):
        """As many indices as `dim` is long, nearly all of them 0."""
        return (library.arange(x.size(dim)) % 7 == 6).long()

    def crowded_like(x, dim):
        along = [-1 if d == dim else 1 for d in range(x.dim())]
        return crowded(x, dim).reshape(along).expand(x.shape).contiguous()

    def rows(x):
        return x.reshape(-1, x.size(-1))

    def labels(x):
        return library.arange(rows(x).size(0)) * 5 % max(x.size(-1), 1)

    def signal(x):
        return x.reshape(1, x.size(0), -1)

    def image(x):
        return rows(x)[None, None]

    def grouped(x):
        """Queries, keys and values, with two heads of the first for one of the others."""
        keys = image(x) / 8
        return m.cat([keys, -keys], 1), keys, image(x)

    forms = (rows, labels, signal, image, grouped, index, crowded, crowded_like)
    return tame, small, whole, real, counting, weights, tenths, running, *forms


def _calls(library):
    """These stay outside a compiled graph, and compile the function that they are given."""

    def slope(function, x):
        leaf = x.detach().clone().requires_grad_()
        y = library.prepare(function)(leaf)
        # Positive quarters, so that a long sum of them grows.
        seed = (library.arange(math.prod(y.shape)) % 5 + 1).reshape(list(y.shape)).to(y.dtype) / 4
        return (library.gradient(y, leaf, seed) + 0).contiguous()

    def refusal(function):
        try:
            library.get(library.prepare(function)())
        except Exception as error:
            return error.with_traceback(None)
        return None

    def draws_again(function):
        draw = library.prepare(function)
        restore = library.save_random_state()
        first = draw()
        restore()
        return (draw() == first).all()

    def checkpoint_draws_again(function, x, reentrant):
        """The function multiplies by what it draws, so at 1 it is its own gradient."""
        leaf = torch.ones_like(x).requires_grad_()
        y = checkpoint(library.prepare(function), leaf, use_reentrant=reentrant)
        y.backward(torch.ones_like(y))
        return (y == leaf.grad).all()

    def through_the_host(x):
        return library.put(library.get(x).contiguous())

    def sync():
        library.sync()

    functions = (slope, refusal, draws_again, checkpoint_draws_again, through_the_host, sync)
    return [torch._dynamo.disable(function) for function in functions]


def _shared_arrays(library, is_reference):
    arrays = []

    def array_like(x):
        shape = [int(size) for size in x.shape]
        arrays.append((np.arange(math.prod(shape), dtype=np.float32) % 5).reshape(shape))
        return arrays[-1]

    def borrowed(x):
        return library.m.from_dlpack(array_like(x))

    def uploaded(x):
        return library.put(torch.from_numpy(array_like(x)))

    def lent(x):
        own = (x > 0).float().contiguous()
        arrays.append(own.numpy())
        return own

    def overwrite_arrays(k):
        for array in arrays:
            array[...] = k

    def operand(x):
        """Eager's gradients would see a later write by NumPy, where ours must not."""
        return borrowed(x).clone() if is_reference else borrowed(x)

    def as_tensor(x):
        return torch.from_numpy(array_like(x))

    # Eager leaves an operator with an ndarray to NumPy, which promotes by other rules.
    names = {"array_like": as_tensor if is_reference else array_like}
    return names | {f.__name__: f for f in (borrowed, uploaded, lent, overwrite_arrays, operand)}


def new_scope(library, call, *, is_reference=False):
    functions = (*_inputs(library, call), *_operands(library), *_calls(library))
    return {
        "m": library.m,
        "torch": torch,
        "F": torch.nn.functional,
        "PLAIN": ([1, 1], [0, 0], [1, 1]),  # a dilation, a padding and a stride
        "autocast": lambda: torch.autocast("cpu", torch.bfloat16),
        **{short: getattr(library.m, name) for short, name in DTYPES.items()},
        **{function.__name__: function for function in functions},
        **_shared_arrays(library, is_reference),
    }


@contextlib.contextmanager
def default_dtype(dtype):
    before = torch.get_default_dtype()
    torch.set_default_dtype(dtype)
    try:
        yield
    finally:
        torch.set_default_dtype(before)
