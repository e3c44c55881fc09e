"""Copies a case's operands to a device, or into another precision."""

import torch
from torch.utils._pytree import tree_map


class Placement:
    """Copies whole storages, so that strides, offsets and shared memory stay as they were."""

    def __init__(self, device="cpu", floats=lambda storage: storage, dtype=lambda dtype: dtype):
        self.device, self._floats, self._dtype = device, floats, dtype
        self._storages, self._tensors = {}, {}

    def __call__(self, operands):
        return tree_map(self._place, operands)

    def _place(self, value):
        if isinstance(value, torch.Tensor):
            if id(value) not in self._tensors:
                self._tensors[id(value)] = value, self._copy(value)
            return self._tensors[id(value)][1]
        if isinstance(value, torch.dtype):
            return self._dtype(value)
        is_device = isinstance(value, str | torch.device) and str(value) == "cpu"
        return self.device if is_device else value

    def _moved(self, tensor):
        tensor = self._floats(tensor) if tensor.is_floating_point() else tensor
        return tensor.to(self.device, copy=True)

    def _copy(self, tensor):
        if tensor.layout != torch.strided or tensor.is_conj() or tensor.is_neg():
            return self._moved(tensor.detach()).requires_grad_(tensor.requires_grad)
        storage = tensor.untyped_storage()
        key = storage._cdata, tensor.dtype
        if key not in self._storages:
            whole = tensor.detach().as_strided([storage.nbytes() // tensor.element_size()], [1], 0)
            self._storages[key] = self._moved(whole)
        view = self._storages[key].as_strided(
            tensor.shape, tensor.stride(), tensor.storage_offset()
        )
        return view.detach().requires_grad_(tensor.requires_grad)
