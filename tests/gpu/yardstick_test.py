"""Holds bench/gpu's workloads, at reduced sizes, to what the simulator's counters can show."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
import simulated
import tenuto as tn
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

sys.path.append(".")
from bench.gpu import workloads

LLAMA_SIZES = vars(workloads)
SIZES = {
    "gated_gelu": [130, 140],
    "add_rms_norm": [130, 140],
    "token_loss": [6, 9],
    "overlapping_boxes": [60, 90],
    "message_passing": [30, 20],
    "small_lstm": [5, 9, 17],
    "llama_prefill": [6, 7],
    "llama_decode": [20, 90, 150],
}


class OnTheCpu(TorchFunctionMode):
    def __torch_function__(self, function, _types, arguments=(), keywords=None):
        return function(*arguments, **{k: v for k, v in (keywords or {}).items() if k != "device"})


class Model(torch.nn.Module):
    def __init__(self, fn, weights):
        super().__init__()
        self.fn, self.weights = fn, torch.nn.ParameterList(weights)

    def forward(self, *inputs):
        return self.fn(list(self.weights), *inputs)


@torch.no_grad()
def last_call(card, name, layers=2):
    """Checks the answer at each size. Gives the last one's counters, and the least bytes for it."""
    LLAMA_SIZES.update(WIDTH=256, HEADS=4, KV_HEADS=2, HIDDEN=512, LAYERS=layers)
    workload = workloads.WORKLOADS[name]
    with OnTheCpu():
        weights, calls = workload.weights(), [workload.inputs(n) for n in SIZES[name]]
    for tensors in zip(*calls, strict=True):
        sizes = zip(*(x.shape for x in tensors), strict=True)
        changing = [dim for dim, size in enumerate(sizes) if len(set(size)) > 1]
        torch._dynamo.maybe_mark_dynamic(tensors[0], changing)
    torch._dynamo.reset()
    compiled = card.compile(Model(workload.fn, weights))
    for inputs in calls:
        simulated.take_counters()
        tn.reset_metrics()
        results = tree_leaves(compiled(*inputs))
        counters = simulated.take_counters()
        for got, want in zip(results, tree_leaves(workload.fn(weights, *inputs)), strict=True):
            error = (got.double() - want.double()).norm() / want.double().norm()
            assert error < (2e-2 if inputs[0].dtype == torch.bfloat16 else 1e-5)
    assert tn.metrics().compiles == 0
    return counters, sum(x.nbytes for x in [*inputs, *weights, *results])


def assert_assembles_without_spills(ptx, folder):
    (source := folder / "module.ptx").write_text(ptx)
    for card in ("sm_80", "sm_90"):
        command = [
            "external/tenuto_deps/ptxas",
            "-v",
            "-arch",
            card,
            source,
            "-o",
            folder / "cubin",
        ]
        report = subprocess.check_output(command, stderr=subprocess.STDOUT, text=True)
        assert set(re.findall(r"(\d+) bytes spill", report)) == {"0"}, report


@pytest.fixture
def dumps(tmp_path, monkeypatch):
    """After the test, all the PTX that it compiled goes through ptxas."""
    monkeypatch.setenv("TENUTO_DUMP_DIR", str(tmp_path))
    yield
    text = "".join(path.read_text() for path in tmp_path.glob("*.assembly"))
    modules = set(re.findall(r"(?ms)^\.version.*?(?=^\.version|\Z)", text))
    assert modules
    for ptx in modules:
        assert_assembles_without_spills(ptx, tmp_path)


@pytest.mark.parametrize("name", ["gated_gelu", "add_rms_norm", "token_loss"])
def test_memory_is_read_once_and_side_by_side(card, dumps, name):
    counters, least_bytes = last_call(card, name)
    assert counters.global_bytes <= 1.15 * least_bytes
    assert counters.global_bytes >= 0.9 * 32 * counters.global_sectors


@pytest.mark.parametrize("name", ["small_lstm", "llama_decode"])
def test_a_new_size_is_one_launch_of_a_graph(card, dumps, name):
    counters, _ = last_call(card, name)
    assert (counters.graph_launches, counters.synchronizations) == (1, 0)


def test_a_decoded_layer_is_eight_kernels(card):
    one, two = (last_call(card, "llama_decode", layers)[0] for layers in (1, 2))
    assert two.launches - one.launches <= 8
    assert two.blas_calls == 0


@pytest.mark.parametrize("name", ["overlapping_boxes", "message_passing", "llama_prefill"])
def test_the_others_give_eager_answers(card, dumps, name):
    assert last_call(card, name)[0].launches > 0


@pytest.mark.parametrize("source", sorted(Path("runtime/cuda/kernels").glob("k*.cc")), ids=str)
def test_a_built_in_kernel_assembles(source, tmp_path):
    ptx = bytes.fromhex("".join(re.findall(r"\\x(\w\w)", source.read_text())))
    assert_assembles_without_spills(ptx.decode(), tmp_path)
