"""Files cross both ways with NumPy and the safetensors package."""

import json

import numpy as np
import pytest
import safetensors.torch
import tenuto
import torch

DTYPES = ["bool", "uint8", "int8", "int16", "int32", "int64", "float16", "float32", "float64"]
SHAPES = [(), (0,), (5,), (2, 0, 3), (2, 3, 4)]


def array(dtype, shape):
    return (
        np.random.default_rng(0)
        .uniform(-99, 99, shape)
        .clip(0 if dtype[0] in "ub" else -99)
        .astype(dtype)
    )


@pytest.mark.parametrize("dtype", DTYPES)
def test_npy(dtype, tmp_path):
    path = tmp_path / "a.npy"
    for shape in SHAPES:
        want = np.asarray(array(dtype, shape))
        for order in "CF":
            for ends, version in zip("<>>", [(1, 0), (2, 0), (3, 0)], strict=True):
                stored = want.astype(want.dtype.newbyteorder(ends), order=order)
                with path.open("wb") as file:
                    np.lib.format.write_array(file, stored, version)
                ours = tenuto.load_npy(path)
                np.testing.assert_array_equal(ours.numpy(), want, strict=True)
            tenuto.save_npy(str(path), ours)
            np.testing.assert_array_equal(np.load(path), want, strict=True)


def named_tensors():
    tensors = {f"{d}{s}": torch.from_numpy(np.asarray(array(d, s))) for d in DTYPES for s in SHAPES}
    return tensors | {'a "b"\n\u00e9': torch.randn(3).bfloat16()}


def as_torch(tensors):
    return {name: torch.from_dlpack(tensor) for name, tensor in tensors.items()}


def test_safetensors(tmp_path):
    want, path = named_tensors(), tmp_path / "a.safetensors"
    safetensors.torch.save_file(want, path, {"format": "pt"})
    torch.testing.assert_close(as_torch(tenuto.load_safetensors(path)), want, rtol=0, atol=0)
    tenuto.save_safetensors(path, tenuto.load_safetensors(path), {"by": "us"})
    torch.testing.assert_close(safetensors.torch.load_file(path), want, rtol=0, atol=0)
    assert safetensors.safe_open(path, "pt").metadata() == {"by": "us"}


def test_shards(tmp_path):
    from huggingface_hub import save_torch_state_dict

    want = {f"w{i}": torch.randn(100) for i in range(5)}
    save_torch_state_dict(want, tmp_path, max_shard_size=900)
    ours = tenuto.load_safetensors(tmp_path / "model.safetensors")
    torch.testing.assert_close(as_torch(ours), want)

    tenuto.save_safetensors(tmp_path / "b.safetensors", ours, max_shard_bytes=900)
    places = json.loads((tmp_path / "b.safetensors.index.json").read_text())["weight_map"]
    assert len(set(places.values())) == 3
    got = {
        name: safetensors.torch.load_file(tmp_path / file)[name] for name, file in places.items()
    }
    torch.testing.assert_close(got, want)


def test_exported_function(tmp_path):
    inputs = {"x": (tenuto.float32, [tenuto.Dim("n", max=9), 2]), "i": (tenuto.int64, ["m"])}
    tenuto.export_function(tmp_path / "f", inputs, lambda x, i: x[i] * x.size(0))
    function = tenuto.ExportedFunction(tmp_path / "f")
    assert function(tenuto.ones(3, 2), tenuto.tensor([2]))[0].tolist() == [[3, 3]]
    with pytest.raises(RuntimeError, match="n from 0 to 9"):
        function(tenuto.ones(10, 2), tenuto.tensor([2]))
    with pytest.raises(TypeError, match="must give a tensor"):
        tenuto.export_function(tmp_path / "f", inputs, lambda x, i: 3)


def test_a_function_of_version_1_still_opens():
    function = tenuto.ExportedFunction("tests/runtime/version_1.tenuto")
    assert function(tenuto.eye(2))[0].tolist() == [[1, 2], [3, 0]]
