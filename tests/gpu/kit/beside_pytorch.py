"""What only a real card shows: PyTorch's own streams, allocator, cuBLAS and autocast."""

import copy

import tenuto as tn
import torch
from checks import compiled, runs_natively
from report import run_and_exit


def after_a_delay(x):
    """A copy that the current stream makes late, so that a reader who does not wait sees zeros."""
    late = torch.zeros_like(x)
    torch.cuda.synchronize()
    torch.cuda._sleep(100_000_000)
    return late.copy_(x)


def dlpack_orders_the_streams_both_ways():
    x = torch.randn(1 << 20, device="cuda")
    with torch.cuda.stream(torch.cuda.Stream()):
        theirs = after_a_delay(x)
        ours = tn.from_dlpack(theirs)
        assert torch.equal(torch.from_dlpack(ours * 2), x * 2)
        assert torch.from_dlpack(ours).data_ptr() == theirs.data_ptr()


def a_compiled_function_follows_the_current_stream():
    x, ours = torch.randn(300, 70, device="cuda"), compiled(lambda x: x * 2 + 1)
    ours(x)
    with torch.cuda.stream(torch.cuda.Stream()), runs_natively():
        assert torch.equal(ours(after_a_delay(x)), x * 2 + 1)


def results_come_from_pytorchs_allocator_and_go_back():
    x, ours = torch.randn(1 << 22, device="cuda"), compiled(lambda x: x.cumsum(0).sin())
    ours(x)
    before = torch.cuda.memory_allocated()
    result = ours(x)
    assert torch.cuda.memory_allocated() - before >= result.nbytes
    del result
    assert torch.cuda.memory_allocated() == before


def a_bad_index_leaves_the_card_usable():
    x, pick = torch.arange(4.0, device="cuda"), compiled(lambda x, i: x[i] + 1)
    pick(x, torch.tensor([0, 9], device="cuda"))
    try:
        tn.sync()
    except IndexError:
        assert pick(x, torch.tensor([3, 1], device="cuda")).tolist() == [4, 2]
    else:
        raise AssertionError("nothing was raised")


def check_training(dtype, tolerance):
    theirs = torch.nn.TransformerEncoderLayer(256, 4, 512, dropout=0, batch_first=True).cuda()
    ours = copy.deepcopy(theirs)
    step = compiled(ours)
    for length in (5, 200, 77):
        x, weights = torch.randn(2, 3, length, 256, device="cuda")
        with runs_natively(), torch.autocast("cuda", dtype, enabled=dtype != torch.float32):
            losses = (step(x) * weights).sum(), (theirs(x) * weights).sum()
        got, want = (
            torch.cat([g.flatten() for g in torch.autograd.grad(loss, [*model.parameters()])])
            for loss, model in zip(losses, (ours, theirs), strict=True)
        )
        assert (got - want).norm() < tolerance * want.norm()


def a_layer_trains_in_float32():
    check_training(torch.float32, 1e-3)


def a_layer_trains_under_autocast():
    check_training(torch.bfloat16, 5e-2)


CASES = [
    dlpack_orders_the_streams_both_ways,
    a_compiled_function_follows_the_current_stream,
    results_come_from_pytorchs_allocator_and_go_back,
    a_bad_index_leaves_the_card_usable,
    a_layer_trains_in_float32,
    a_layer_trains_under_autocast,
]

if __name__ == "__main__":
    run_and_exit({case.__name__: case for case in CASES})
