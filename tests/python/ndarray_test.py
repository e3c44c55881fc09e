"""NumPy's arrays as operands, and as memory that changes between ops."""

import operator

import numpy as np
import pytest
import tenuto
import torch

BINARY = "add sub mul truediv floordiv mod pow and_ or_ xor lshift rshift matmul eq ne lt le gt ge"
IN_PLACE = "iadd isub imul ifloordiv imod ipow iand ior ixor ilshift irshift"


@pytest.mark.parametrize("name", BINARY.split())
def test_an_array_is_an_operand_on_either_side(name):
    apply, a, b = getattr(operator, name), np.array([[1, 2], [4, 3]]), np.array([[2, 2], [1, 4]])
    for result in (apply(tenuto.tensor(a), b), apply(a, tenuto.tensor(b))):
        assert isinstance(result, tenuto.Tensor)
        assert result.tolist() == apply(torch.tensor(a), torch.tensor(b)).tolist()


@pytest.mark.parametrize("name", IN_PLACE.split())
def test_an_update_writes_to_its_left_side(name):
    apply, b = getattr(operator, name), np.array([2, 3])
    want = apply(np.array([7, 9]), b).tolist()
    x, array = tenuto.tensor([7, 9]), np.array([7, 9])
    assert apply(x, b) is x
    assert apply(array, tenuto.tensor(b)) is array
    assert x.tolist() == array.tolist() == want


def test_functions_methods_and_subscripts_take_arrays():
    x, array = tenuto.zeros(2), np.array([1, 2], np.float32)
    x[:] = array
    assert tenuto.cat([x, array]).tolist() == [1, 2, 1, 2]
    assert tenuto.where(array > 1, x, array * 5).tolist() == [5, 2]
    assert x.add_(array).dot(torch.ones(2)).item() == 6
    assert (np.float32(2) * x).dtype == tenuto.float32
    np.testing.assert_array_equal(np.sqrt(x * x), np.float32([2, 4]), strict=True)


@pytest.mark.parametrize("apply", [operator.eq, operator.ne, operator.iadd, operator.mul])
def test_an_array_that_cannot_be_an_operand_is_named(apply):
    with pytest.raises(TypeError, match="uint16"):
        apply(tenuto.ones(2), np.ones(2, np.uint16))
    with pytest.raises(BufferError, match="negated"):
        apply(tenuto.ones(2), torch._neg_view(torch.ones(2)))


def test_a_staging_buffer_may_be_filled_again():
    buffer, results = np.empty((2, 3), np.float32), []
    shared = tenuto.from_dlpack(buffer)
    for i in range(3):
        buffer[:] = i
        results.append(
            [shared + 1, shared.T @ buffer, shared[:, ::2].sum(), tenuto.ones(3) * buffer]
        )
    buffer[:] = -1
    assert [[r.max().item() for r in step] for step in results] == [
        [i + 1, 2 * i * i, 4 * i, i] for i in range(3)
    ]


@pytest.mark.parametrize("dtype", [np.int16, np.float32, np.float64])
def test_an_unaligned_array_is_shared(dtype):
    array = np.zeros(40 * 40 * dtype().itemsize + 1, np.uint8)[1:].view(dtype).reshape(40, 40)
    array[:] = np.arange(1600).reshape(40, 40) % 7
    x = tenuto.from_dlpack(array)
    assert (x * 2).tolist() == (array * 2).tolist()
    assert x.sort().values.tolist() == np.sort(array).tolist()
    if dtype != np.int16:
        assert (x @ x.T).tolist() == (array @ array.T).tolist()
    x[3].add_(1)
    assert array[3, :3].tolist() == [2, 3, 4]


@pytest.mark.parametrize(
    "data",
    [
        np.float64(0.1),
        np.int16(3),
        np.bool_(True),
        [np.float64(0.1), 1.0],
        [np.float16(1), 1.0],
        [np.float16(1), 1],
        [[np.int8(-1)], [np.uint8(200)]],
        [np.int32(1), True],
        [np.int32(1), 2],
    ],
    ids=repr,
)
def test_a_scalar_keeps_its_dtype_in_a_new_tensor(data):
    torch.testing.assert_close(
        torch.from_dlpack(tenuto.tensor(data)), torch.tensor(data), rtol=0, atol=0
    )


@pytest.mark.parametrize("dtype", ["uint8", "int8", "int32", "int64", "float16"])
@pytest.mark.parametrize("number", [-1, 200, 300, np.int64(300), 2**31, -1.5, 1e30, float("nan")])
def test_a_new_tensor_refuses_the_numbers_that_pytorch_does(number, dtype):
    try:
        want = torch.tensor([[0, number]], dtype=getattr(torch, dtype))
    except RuntimeError:
        with pytest.raises(RuntimeError, match=r"tensor: .* without overflow"):
            tenuto.tensor([[0, number]], dtype=getattr(tenuto, dtype))
    else:
        got = tenuto.tensor([[0, number]], dtype=getattr(tenuto, dtype))
        torch.testing.assert_close(torch.from_dlpack(got), want, equal_nan=True)
