"""Files cross both ways with NumPy and the safetensors package."""

import json
from pathlib import Path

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


@pytest.mark.parametrize("load", [tenuto.load_npy, tenuto.map_npy])
@pytest.mark.parametrize("dtype", DTYPES)
def test_npy(dtype, load, tmp_path):
    path = tmp_path / "a.npy"
    for shape in SHAPES:
        want = np.asarray(array(dtype, shape))
        for order in "CF":
            for ends, version in zip("<>>", [(1, 0), (2, 0), (3, 0)], strict=True):
                stored = want.astype(want.dtype.newbyteorder(ends), order=order)
                with path.open("wb") as file:
                    np.lib.format.write_array(file, stored, version)
                ours = load(path)
                np.testing.assert_array_equal(ours.numpy(), want, strict=True)
            tenuto.save_npy(str(path), ours)
            np.testing.assert_array_equal(np.load(path), want, strict=True)


def named_tensors():
    tensors = {f"{d}{s}": torch.from_numpy(np.asarray(array(d, s))) for d in DTYPES for s in SHAPES}
    return tensors | {'a "b"\n\u00e9': torch.randn(3).bfloat16()}


def as_torch(tensors):
    return {name: torch.from_dlpack(tensor) for name, tensor in tensors.items()}


@pytest.mark.parametrize("load", [tenuto.load_safetensors, tenuto.map_safetensors])
def test_safetensors(load, tmp_path):
    want, path = named_tensors(), tmp_path / "a.safetensors"
    safetensors.torch.save_file(want, path, {"format": "pt"})
    torch.testing.assert_close(as_torch(load(path)), want, rtol=0, atol=0)
    tenuto.save_safetensors(path, load(path), {"by": "us"})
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


def framed(header):
    return len(header).to_bytes(8, "little") + header


def numbered(pattern, count):
    return b"".join(pattern % i for i in range(count))


BYTES = 8 << 20
EMPTY_TENSOR = b'"%d":{"dtype":"U8","shape":[0],"data_offsets":[0,0]},'
# Whose tree, or whose quotation in a message, would take tens of times the memory of the text.
MALFORMED = {
    "objects.safetensors": lambda: framed(b'{"a":[' + b"{}," * (BYTES // 3)),
    "keys.safetensors": lambda: framed(b"{" + numbered(b'"%d":{},', BYTES // 12)),
    "entries.safetensors": lambda: framed(b"{" + numbered(EMPTY_TENSOR, BYTES // 60)),
    "field.safetensors": lambda: framed(b'{"a":{"x":[' + b'"",' * (BYTES // 3)),
    "shape.safetensors": lambda: framed(b'{"a":{"shape":[' + b"1," * (BYTES // 2)),
    "metadata.safetensors": lambda: framed(b'{"__metadata__":{' + numbered(b'"%d":"",', 700_000)),
    "nested.safetensors": lambda: framed(b'{"__metadata__":' + b"[" * BYTES),
    "blank.safetensors": lambda: framed(b"{" + b"\n" * BYTES + b"x"),
    "name.safetensors": lambda: framed(b'{"' + b"a" * BYTES + b'":1}'),
    "metadata.json": lambda: b'{"metadata":[' + b"{}," * (BYTES // 3),
    "map.json": lambda: b'{"weight_map":{' + numbered(b'"%d":"x",', BYTES // 13),
    "shape.npy": lambda: b"\x93NUMPY\2\0\0\0\x80\0{'shape':(" + b"1," * (BYTES // 2),
    "length.tenuto": lambda: b"tenuto.function 2 99999999999 0 0\n" + bytes(BYTES),
}


def memory(key):
    (line,) = (x for x in Path("/proc/self/status").read_text().splitlines() if x.startswith(key))
    return int(line.split()[1]) * 1024


@pytest.mark.parametrize("name", MALFORMED)
def test_a_malformed_header_costs_little_memory(name, tmp_path):
    path = tmp_path / name
    path.write_bytes(MALFORMED[name]())
    loaders = {".npy": tenuto.load_npy, ".tenuto": tenuto.ExportedFunction}
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = memory("VmRSS")
    with pytest.raises(RuntimeError, match=name) as caught:
        loaders.get(path.suffix, tenuto.load_safetensors)(path)
    assert memory("VmHWM") - before < 12 * BYTES
    assert len(str(caught.value)) < 1000


def test_exported_function(tmp_path):
    inputs = {"x": (tenuto.float32, [tenuto.Dim("n", max=9), 2]), "i": (tenuto.int64, ["m"])}
    tenuto.export_function(tmp_path / "f", inputs, lambda x, i: x[i] * x.size(0))
    function = tenuto.ExportedFunction(tmp_path / "f")
    assert function(tenuto.ones(3, 2), tenuto.tensor([2]))[0].tolist() == [[3, 3]]
    with pytest.raises(RuntimeError, match="n from 0 to 9"):
        function(tenuto.ones(10, 2), tenuto.tensor([2]))
    with pytest.raises(TypeError, match="must give a tensor"):
        tenuto.export_function(tmp_path / "f", inputs, lambda x, i: 3)


@pytest.mark.parametrize("load", [tenuto.ExportedFunction, tenuto.ExportedFunction.map])
@pytest.mark.parametrize("version", [1, 2])
def test_a_function_of_every_version_still_opens(version, load):
    function = load(f"tests/runtime/version_{version}.tenuto")
    assert function(tenuto.eye(2))[0].tolist() == [[1, 2], [3, 0]]
