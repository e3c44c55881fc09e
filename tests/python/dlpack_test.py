"""Arrays cross to and from NumPy and PyTorch with no copy."""

import gc
import threading
import weakref

import numpy as np
import pytest
import tenuto
import torch

LAYOUTS = {
    "contiguous": lambda a: a,
    "transposed": lambda a: a.T,
    "strided": lambda a: a[1:, ::2],
    "reversed": lambda a: a[::-1, ::-2],
    "broadcast": lambda a: np.broadcast_to(a[1], (2, 4)),
    "empty": lambda a: a[:0],
    "zero-dimensional": lambda a: a[1, 2, ...],
}


class Legacy:
    """A producer, or through `numpy.from_dlpack` a consumer, from before DLPack 1."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self):
        return self.array.__dlpack__()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_numpy_layouts_cross_both_ways(layout):
    array = LAYOUTS[layout](np.arange(12.0).reshape(3, 4))
    x = tenuto.from_dlpack(array)
    assert x.tolist() == array.tolist()
    np.testing.assert_array_equal((x * 2).numpy(), array * 2, strict=True)
    back = np.from_dlpack(x)
    np.testing.assert_array_equal(back, array, strict=True)
    assert back.flags.writeable == array.flags.writeable
    assert array.size == 0 or (back.ctypes.data, back.strides) == (array.ctypes.data, array.strides)


@pytest.mark.parametrize("dtype", tenuto.dtype, ids=str)
def test_every_dtype_crosses_to_and_from_pytorch(dtype):
    source = torch.arange(6).view(2, 3).to(getattr(torch, dtype.name)).t()
    x = tenuto.from_dlpack(source)
    assert (x.dtype, x.tolist()) == (dtype, source.tolist())
    assert torch.from_dlpack(x).data_ptr() == source.data_ptr()
    torch.testing.assert_close(torch.from_dlpack(x * x), source * source)


@pytest.mark.parametrize("shape", [(), (0,), (2, 0, 3)])
def test_empty_and_zero_dimensional_pytorch_tensors(shape):
    source = torch.ones(shape)
    torch.testing.assert_close(torch.from_dlpack(tenuto.from_dlpack(source) + 1), source + 1)


def test_legacy_and_bare_capsules():
    array = np.arange(3)
    assert tenuto.from_dlpack(Legacy(array)).tolist() == [0, 1, 2]
    assert np.from_dlpack(Legacy(tenuto.arange(3))).tolist() == [0, 1, 2]
    capsule = array.__dlpack__()
    assert tenuto.from_dlpack(capsule).tolist() == [0, 1, 2]
    with pytest.raises(BufferError, match="not been used"):
        tenuto.from_dlpack(capsule)


def test_writes_show_on_the_other_side():
    array = np.zeros(4)
    tenuto.from_dlpack(array[::-1])[:2].add_(1)
    assert array.tolist() == [0, 0, 1, 1]
    x = tenuto.zeros(2) + 1
    exported = x.numpy()
    x.mul_(3)
    assert exported.tolist() == [3, 3]
    exported[0] = 5
    assert x.sum().item() == 8


def test_neither_an_op_nor_a_copy_sees_a_later_write():
    array = np.zeros(2)
    result, copy = tenuto.from_dlpack(array) + 1, tenuto.tensor(array)
    array[0] = 5
    assert (result.tolist(), copy.tolist()) == ([1, 1], [0, 0])


def test_a_read_only_array_stays_so():
    array = np.ones(2)
    array.flags.writeable = False
    x = tenuto.from_dlpack(array)
    with pytest.raises(RuntimeError, match="read-only"):
        x.add_(1)
    with pytest.raises(BufferError, match="read-only"):
        x.__dlpack__()
    np.from_dlpack(x, copy=True)[0] = 7
    assert array.tolist() == [1, 1]


def test_the_array_protocol():
    x = tenuto.arange(3)
    assert np.shares_memory(np.asarray(x), x.numpy())
    assert not np.shares_memory(np.array(x), x.numpy())
    np.testing.assert_array_equal(np.asarray(x, np.float16), np.float16([0, 1, 2]), strict=True)
    with pytest.raises(TypeError, match="bfloat16"):
        x.bfloat16().numpy()


def test_the_source_lives_as_long_as_it_is_needed():
    array = np.ones(3)
    alive = weakref.ref(array)
    view = tenuto.from_dlpack(array)[1:]
    del array
    gc.collect()
    assert alive() is not None
    result = view * 2
    del view
    gc.collect()
    assert alive() is None
    assert result.tolist() == [2, 2]


def test_a_source_is_released_while_the_main_thread_sleeps():
    released = []

    def work():
        array = np.ones(3)
        alive = weakref.ref(array)
        x = tenuto.from_dlpack(array)
        del array, x
        tenuto.zeros(1)
        released.append(alive() is None)

    thread = threading.Thread(target=work)
    thread.start()
    thread.join()
    assert released == [True]


def test_an_export_outlives_its_tensor():
    exported = torch.from_dlpack(tenuto.arange(1000) * 2)
    (tenuto.arange(1000) * 3).tolist()
    assert exported.tolist() == list(range(0, 2000, 2))


class OnRocm(Legacy):
    def __dlpack_device__(self):
        return 10, 0


@pytest.mark.parametrize(
    ("source", "error", "message"),
    [
        (np.ones(2, np.complex64), TypeError, "complex64"),
        (np.ones(2, np.uint16), TypeError, "uint16"),
        (OnRocm(None), BufferError, "ROCm"),
        ([1, 2], TypeError, "list has no __dlpack__"),
    ],
)
def test_what_cannot_be_imported_is_named(source, error, message):
    with pytest.raises(error, match=message):
        tenuto.from_dlpack(source)


def test_an_export_to_another_device_is_refused():
    with pytest.raises(BufferError, match="there is no GPU 99"):
        tenuto.ones(2).__dlpack__(dl_device=(2, 99))


def test_an_empty_tensor_is_lent_with_no_address():
    assert torch.from_dlpack(tenuto.zeros(0, 3)).data_ptr() == 0
    assert tenuto.zeros(0, 3).numpy().shape == (0, 3)
