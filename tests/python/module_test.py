"""The package as a whole: importing it, its metrics and threads."""

import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata, resources

import numpy as np
import pytest
import tenuto


def python(program):
    command = [sys.executable, "-c", program]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def test_it_needs_neither_pytorch_nor_numpy_and_loads_before_them():
    program = """if True:
        import sys, tenuto
        x = tenuto.tensor([1, 2])
        print((x * 2)[[1]].tolist(), "torch" in sys.modules, "numpy" in sys.modules)
        import torch
        print(torch.from_dlpack(x + 1).sum().item())
    """
    assert python(program) == "[4] False False\n5"


def test_python_exits_cleanly_with_tensors_alive_and_a_thread_at_work():
    program = """if True:
        import numpy, tenuto, threading
        x = tenuto.from_dlpack(numpy.ones(3))
        started = threading.Event()
        def work():
            while True:
                (x + 1).sum().item()
                started.set()
        threading.Thread(target=work, daemon=True).start()
        print(started.wait())
    """
    assert python(program) == "True"


def test_the_backend_has_an_entry_point():
    (entry,) = metadata.entry_points(group="torch_dynamo_backends", name="tenuto")
    assert entry.value == "tenuto._torch.backend:compile_graph"


def test_the_package_is_marked_as_typed():
    assert (resources.files("tenuto") / "py.typed").is_file()


def test_the_backends_interface_is_not_public():
    assert {"Function", "parameter", "placeholder"}.isdisjoint(dir(tenuto))
    assert {name for name in dir(tenuto) if name[0] != "_"} - {"torch"} == set(tenuto.__all__)


def test_one_compilation_serves_every_size():
    tenuto.sync()
    tenuto.reset_metrics()
    for n in (5, 1, 0, 9):
        x = tenuto.arange(n * 2).view(n, 2)
        assert (x.flip(1) * x.shape[0]).sum().item() == n * sum(range(n * 2))
    metrics = tenuto.metrics()
    assert (metrics.compiles, metrics.executions, metrics.fallbacks) == (1, 4, 0)
    assert metrics.counters["aten::mul"] == metrics.counter("aten::mul") >= 4
    assert "executions=4" in repr(metrics)


def test_dump_ir_runs_nothing_and_sync_runs_everything():
    x = tenuto.ones(3).exp()
    tenuto.reset_metrics()
    assert "aten::exp" in tenuto.dump_ir(x)
    assert len({tenuto.dump_ir([x], stage) for stage in ("recorded", "canonical", "kernels")}) == 3
    assert tenuto.metrics().executions == 0
    tenuto.sync()
    assert "aten::exp" not in tenuto.dump_ir(x)


def test_a_seed_repeats_its_numbers():
    draws = []
    for seed in (1, 2, 1):
        tenuto.manual_seed(seed)
        draws.append(tenuto.rand(4).tolist())
    assert draws[0] == draws[2] != draws[1]


def test_a_state_replays_the_draws():
    tenuto.manual_seed(9)
    tenuto.randn(3)
    state = tenuto.get_rng_state()
    first = tenuto.rand(4).tolist()
    tenuto.manual_seed(1)
    tenuto.set_rng_state(state)
    assert (tenuto.rand(4).tolist(), tenuto.initial_seed()) == (first, 9)


def test_the_number_of_threads():
    before = tenuto.get_num_threads()
    tenuto.set_num_threads(3)
    assert tenuto.get_num_threads() == 3
    tenuto.set_num_threads(before)


def test_printing_and_aliases():
    x = tenuto.tensor([1, 2])
    assert repr(x) == f"{x}" == "tensor([1, 2], dtype=int64, size=[2])"
    assert repr(tenuto.float) == str(tenuto.float32) == "tenuto.float32"
    assert x[1:].is_alias_of(x)
    assert not x.clone().is_alias_of(x)


@pytest.mark.parametrize("read", [tenuto.Tensor.item, tenuto.Tensor.tolist, np.from_dlpack, repr])
def test_another_thread_runs_while_one_computes(read):
    x = tenuto.rand(500, 500)
    # On a busy machine, the other thread may miss its first chances.
    pending = [(x @ x).sum() for _ in range(100)]
    may_start, has_run = threading.Event(), []
    thread = threading.Thread(target=lambda: has_run.append(may_start.wait()))
    interval = sys.getswitchinterval()
    # Python now hands over the GIL only when its holder releases it.
    sys.setswitchinterval(1000)
    try:
        thread.start()
        may_start.set()
        assert not has_run
        while pending and not has_run:
            read(pending.pop())
        assert has_run
    finally:
        sys.setswitchinterval(interval)
        thread.join()


def test_threads_record_run_and_release_together():
    def work(start):
        total = tenuto.zeros(2, dtype=tenuto.int64)
        for step in range(300):
            total = total + tenuto.from_dlpack(np.full(2, start + step))
            if step % 7 == 0:
                total.tolist()
        return total.tolist()

    with ThreadPoolExecutor(4) as pool:
        totals = list(pool.map(work, range(4)))
    assert totals == [[sum(range(start, start + 300))] * 2 for start in range(4)]


def test_metrics_count_one_new_kernel():
    x = tenuto.tensor([1.0, 2.0])
    tenuto.sync()
    tenuto.reset_metrics()
    x.asinh().erfc().tolist()
    counts = tenuto.metrics()
    assert (counts.kernels_compiled, counts.kernel_launches) == (1, 1)
    assert (counts.cache_loads, counts.specializations, counts.memory_cuts) == (0, 0, 0)
    assert counts.compile_seconds > 0


def test_a_profile_names_kernels_and_their_ops():
    x = tenuto.rand(64, 32)
    tenuto.sync()
    tenuto.start_profile()
    tenuto.softmax(x, 1).tolist()
    profile = tenuto.stop_profile()
    (kernel,) = profile.kernels()
    assert (kernel.ops, kernel.launches, kernel.bytes) == (["softmax"], 1, 2 * 64 * 32 * 4)
    assert kernel.flops >= 3 * 64 * 32
    assert 0 < kernel.longest_path_seconds <= kernel.work_seconds
    assert kernel.name in profile.table()
    events = json.loads(profile.chrome_trace())
    assert [event["name"] for event in events] == [kernel.name]


def test_ctrl_c_during_a_run_is_raised_and_spoils_nothing():
    program = """if True:
        import os, signal, tenuto, threading
        x = tenuto.ones(512, 512)
        threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            while True:
                x = x @ x / 512
                tenuto.sync()
        except KeyboardInterrupt:
            print(x.mean().item())
    """
    assert python(program) == "1.0"
