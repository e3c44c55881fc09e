"""`x[...]` and `x[...] = y` against PyTorch."""

import random

import pytest
import tenuto
from oracle import Torch, check, run

# For `c`, whose shape is [2, 3, 4, 5].
KEYS = [
    *("1", "-1", "()", "...", "None", ":", "1:", "::2", ":, -9:9", ":, 2:1", ":2**63 - 1"),
    *("0, 1, 2, 3", "..., 1", "0, ..., None, 1:4:2", "None, 1, None", "x.size(0) - 2"),
    *(":, :, 1:x.size(0)", "k[1]", ":, k[1] - 1", ":, :k[0]", "True", "False", ":, True, 1"),
    *("[1, 0]", "[]", ":, [2, -1], [0, 3]", "[[0], [1]], :, [1, 2]", "0, :, k", "..., k, None"),
    *(":, k, None, k", ":, np.array([0, 2])", "[True, False]", ":, mask", "1, mask, 2:"),
    *(":, mask, [1]", "c > 0", "[0], mask", "..., (0, 4)", ":, :, range(2)"),
    *("[[0, 1], [1, 2]]", "[0, slice(None)]", "[k // 2, None]", "[..., 1]"),
]


@pytest.mark.parametrize("key", KEYS)
def test_reads(key):
    check(f"c[{key}]")


@pytest.mark.parametrize("key", KEYS)
def test_writes(key):
    check(f"c[{key}] = 7; c")
    check(f"c[{key}] = -c[{key}][None]; c")
    check(f"c[{key}] += 1; c")


@pytest.mark.parametrize("key", KEYS)
def test_only_what_is_a_view_in_pytorch_is_one(key):
    check(f"c[{key}].zero_(); c")


def test_a_value_is_broadcast_and_cast():
    check("x[1:] = i[0]; x[0, k] = v[1]; i[0] = 2.5; x, i")


@pytest.mark.parametrize("seed", range(40))
def test_random_keys(seed):
    rng = random.Random(seed)
    parts = ["0", "-1", ":", "1:", "::2", "None", "[1, 0]", "k // 2", "[[0], [1]]"]
    key = [rng.choice(parts) for _ in range(rng.randint(1, 4))]
    key.insert(rng.randint(0, len(key)), "...")
    key = ", ".join(key)
    check(f"read = c[{key}].clone(); c[{key}] = 3; read, c")


@pytest.mark.parametrize("key", ["3", "0, -5", "0, 0, 0", "1.5", "[3]", "v", "mask.T", "mask, 0"])
def test_a_bad_index_is_an_index_error(key):
    for module in (Torch(), tenuto):
        with pytest.raises(IndexError):
            run(f"x[{key}].tolist()", module)


def test_other_bad_keys():
    x = tenuto.zeros(3, 4)
    with pytest.raises(IndexError, match="ellipsis"):
        x[..., ...]
    with pytest.raises(TypeError, match="slice"):
        x[1.5:]
    with pytest.raises(RuntimeError, match="step"):
        x[::-1]


def test_subscripts_run_nothing():
    x = tenuto.arange(6)
    tenuto.reset_metrics()
    odd = x[x % 2 == 1]
    last, prefix = odd[odd.size(0) - 1], x[: x.argmax()]
    assert tenuto.metrics().executions == 0
    assert (last.item(), prefix.tolist()) == (5, [0, 1, 2, 3, 4])
