"""load_gguf against the format's own package."""

import gguf
import numpy as np
import pytest
import tenuto as tn

TYPES = ["F32", "F16", "BF16", "Q8_0", "Q4_0", "Q4_1", "Q5_0", "Q5_1", "Q4_K", "Q5_K", "Q6_K"]


def save(path, tensors, fill=lambda writer: None):
    writer = gguf.GGUFWriter(path, "test")
    fill(writer)
    for name, (kind, raw) in tensors.items():
        writer.add_tensor(name, raw, raw_dtype=gguf.GGMLQuantizationType[kind])
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def random_tensor(folder, kind, shape):
    """Any bytes are a valid block, though some of them give infinities and NaN."""
    quantisation = gguf.GGMLQuantizationType[kind]
    byte_shape = gguf.quants.quant_shape_to_byte_shape(shape, quantisation)
    raw = np.random.default_rng(0).integers(0, 256, byte_shape, dtype=np.uint8)
    with np.errstate(all="ignore"):
        values = gguf.dequantize(raw, quantisation)
    return tn.load_gguf(save(folder / "a.gguf", {"w": (kind, raw)}))[1]["w"], values


@pytest.mark.parametrize("kind", TYPES)
def test_every_bit_is_the_packages(tmp_path, kind):
    tensor, want = random_tensor(tmp_path, kind, (3, 11, 512))
    assert (tensor.type, tensor.shape) == (kind, want.shape)
    got = np.from_dlpack(tensor.dequantize())
    is_nan = np.isnan(want)
    np.testing.assert_array_equal(np.isnan(got), is_nan)
    np.testing.assert_array_equal(got.view(np.uint32)[~is_nan], want.view(np.uint32)[~is_nan])


@pytest.mark.parametrize("depth", [256, 768])
@pytest.mark.parametrize("kind", TYPES)
def test_a_product_decodes_the_same_values_in_one_launch(tmp_path, kind, depth):
    tensor, want = random_tensor(tmp_path, kind, (37, depth))
    finite = np.isfinite(want).all(1)

    def product(x):
        return tn.linear(x, tensor.dequantize())

    traced = tn.TracedFunction({"x": (tn.float32, ["n", depth])}, product)
    for rows in (depth, 1):
        picks = tn.from_dlpack(np.eye(depth, dtype=np.float32)[-rows:]).clone()
        for function in (product, lambda x: traced(x)[0]):
            before = tn.metrics().kernel_launches
            got = np.from_dlpack(function(picks))
            assert tn.metrics().kernel_launches - before == 1
            np.testing.assert_array_equal(got.T[finite], want[finite, -rows:])


def test_metadata(tmp_path):
    def fill(writer):
        writer.add_custom_alignment(64)
        writer.add_uint64("huge", 2**64 - 1)
        writer.add_int8("small", -3)
        writer.add_float64("real", 0.1)
        writer.add_bool("flag", True)
        writer.add_array("nested", [["é"], ["b", "c"]])

    raw = np.arange(6, dtype=np.int16).reshape(2, 3)
    metadata, tensors = tn.load_gguf(save(tmp_path / "a.gguf", {"w": ("I16", raw)}, fill))
    assert metadata == {
        "general.architecture": "test",
        "general.alignment": 64,
        "huge": 2**64 - 1,
        "small": -3,
        "real": 0.1,
        "flag": True,
        "nested": [["é"], ["b", "c"]],
    }
    assert tensors["w"].data.tolist() == raw.tolist()


def test_some_rows_are_a_tensor_and_other_data_is_refused(tmp_path):
    tensor, want = random_tensor(tmp_path, "Q8_0", (5, 64))
    rows = tn.GgufTensor("Q8_0", tensor.data[1:3])
    assert repr(rows) == "GgufTensor(Q8_0, size=[2, 64])"
    np.testing.assert_array_equal(np.from_dlpack(rows.dequantize()), want[1:3])
    with pytest.raises(RuntimeError, match=r"Q4_0 needs data of shape \[..., blocks, 18\]"):
        tn.GgufTensor("Q4_0", tensor.data)
