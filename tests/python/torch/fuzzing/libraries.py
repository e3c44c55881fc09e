"""The few things that a program does differently in PyTorch and in Tenuto's own API."""

import types

import tenuto as tn
import tenuto.torch
import torch

DTYPES = {
    "b8": "bool", "u8": "uint8", "i8": "int8", "i16": "int16", "i32": "int32", "i64": "int64",
    "f16": "float16", "bf16": "bfloat16", "f32": "float32", "f64": "float64",
}  # fmt: skip


def _under_tenutos_names():
    """PyTorch's functions and dtypes in one module, as Tenuto has them."""
    module = types.ModuleType("m")
    for name in tn.__all__:
        for home in (torch.ops.aten, torch.nn.functional, torch):
            if hasattr(home, name):
                setattr(module, name, getattr(home, name))
    return module


class PyTorch:
    m = _under_tenutos_names()

    def __init__(self, device="cpu", backend=None):
        self.device, self.backend = device, backend

    def prepare(self, function):
        if self.backend is None:
            return function
        return torch.compile(function, backend=self.backend, dynamic=True)

    def put(self, tensor):
        return tensor.to(self.device, copy=True)

    def get(self, tensor):
        return tensor.detach().to("cpu", copy=True)

    def arange(self, count):
        return torch.arange(count, device=self.device)

    def gradient(self, output, leaf, seed):
        return torch.autograd.grad(output, leaf, seed)[0]

    def sync(self):
        if self.device == "tenuto":
            tenuto.torch.sync()

    def save_random_state(self):
        """Gives the function that restores it."""
        generator = torch.tenuto if self.device == "tenuto" else torch
        state = generator.get_rng_state()
        return lambda: generator.set_rng_state(state)


class Tenuto:
    m = tn

    def prepare(self, function):
        return function

    def put(self, tensor):
        return tn.tensor(tensor.contiguous())

    def get(self, tensor):
        return torch.from_dlpack(tensor.detach().clone().cpu()).clone()

    def arange(self, count):
        return tn.arange(count)

    def gradient(self, output, leaf, seed):
        return tn.grad([output], [leaf], [seed])[0]

    def sync(self):
        tn.sync()

    def save_random_state(self):
        state = tn.get_rng_state()
        return lambda: tn.set_rng_state(state)
