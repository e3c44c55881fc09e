"""The private interface that the torch.compile backend replays graphs through."""

import gc
import weakref

import pytest
import tenuto
import torch
from tenuto import _C


def call(function, parameters, *tensors):
    return [torch._C._from_dlpack(capsule) for capsule in function(parameters, list(tensors))]


def test_one_compilation_serves_every_parameter():
    n, shift = _C.parameter(False), _C.parameter(True)
    x = _C.placeholder([n, 3], tenuto.float32)
    outputs = [(x + shift).t(), _C.scalar_tensor(n * shift, tenuto.int32)]
    function = _C.Function([n, shift], [x], outputs, [[1, 0], []], [False], [False])
    tenuto.reset_metrics()
    for rows, amount in [(4, 2), (1, -3), (0, 0)]:
        source = torch.randn(rows, 3)
        shifted, product = call(function, [rows, amount], source)
        torch.testing.assert_close(shifted, source + amount)
        assert shifted.t().is_contiguous()
        torch.testing.assert_close(product, torch.tensor(rows * amount, dtype=torch.int32))
    assert (tenuto.metrics().compiles, tenuto.metrics().executions) == (1, 3)


def test_a_size_comes_from_a_tensor():
    value = _C.placeholder([1], tenuto.int32)
    steps = tenuto.arange(_C.size_from_tensor(value), 2)
    function = _C.Function([], [value], [steps], [[0]], [False], [False])
    for start in (-2, 1):
        (result,) = call(function, [], torch.tensor([start], dtype=torch.int32))
        assert result.tolist() == list(range(start, 2))


def test_an_overwritten_input_lives_as_long_as_the_output():
    x = _C.placeholder([4], tenuto.float32)
    updated = x.clone()
    updated[1:2] = 5
    function = _C.Function([], [x], [updated], [[0]], [True], [False])
    source = torch.zeros(4)
    alive = weakref.ref(source)
    (result,) = call(function, [], source)
    assert result.data_ptr() == source.data_ptr()
    del source
    assert alive() is not None
    assert result.tolist() == [0, 5, 0, 0]
    del result
    gc.collect()
    assert alive() is None


def product(frozen):
    x, weight = _C.placeholder([32, 64], tenuto.float32), _C.placeholder([64, 64], tenuto.float32)
    return _C.Function([], [x, weight], [x @ weight.t()], [[0, 1]], [False] * 2, [False, frozen])


def test_a_change_to_a_weight_that_is_not_frozen_is_seen():
    function, x, weight = product(frozen=False), torch.ones(32, 64), torch.zeros(64, 64)
    for step in range(1, 5):
        weight.numpy()[:] = step
        assert call(function, [], x, weight)[0].unique().tolist() == [64 * step]


def test_frozen_weights_are_told_apart_and_not_kept_alive():
    function, x = product(frozen=True), torch.ones(32, 64)
    for step in range(1, 5):
        weight = torch.full((64, 64), float(step))
        for _ in range(3):
            assert call(function, [], x, weight)[0].unique().tolist() == [64 * step]
        weight.data = -weight
        assert call(function, [], x, weight)[0].unique().tolist() == [-64 * step]
        alive = weakref.ref(weight)
        del weight
        assert alive() is None


def test_bad_arguments_are_refused():
    x = _C.placeholder([2, 2], tenuto.float32)
    with pytest.raises(ValueError, match="permutation"):
        _C.Function([], [x], [-x], [[1, 1]], [False], [False])
    with pytest.raises(ValueError, match="flag"):
        _C.Function([], [x], [-x], [[0, 1]], [], [False])
    function = _C.Function([], [x], [-x], [[0, 1]], [False], [False])
    with pytest.raises(TypeError, match="1 tensors"):
        function([], [])
    with pytest.raises(ValueError, match="no memory"):
        function([], [torch.empty(0)])
    with pytest.raises(AttributeError, match="data_ptr"):
        function([], [3])
    with pytest.raises(RuntimeError):
        x.tolist()


def test_fallbacks_are_counted():
    tenuto.reset_metrics()
    _C.count_fallback()
    assert tenuto.metrics().fallbacks == 1
