"""Tensors that share memory, or whose values are not the bytes that they lie over."""

import itertools
import random

import pytest
import torch
from checks import assert_same, compiled, runs_natively
from tenuto._torch.ops.values import DTYPES

pytestmark = pytest.mark.filterwarnings("ignore::tenuto.torch.FallbackWarning")


def agrees_on_the_device(program):
    got, want = program("tenuto"), program("cpu")
    assert_same([t.cpu().resolve_conj() for t in got], [t.resolve_conj() for t in want])


NEGATED_USES = {
    "clone": lambda x: x.clone(),
    "cast": lambda x: x.double(),
    "arithmetic": lambda x: x * 2 + x,
    "item": lambda x: torch.tensor(x[1].item()),
    "copy from": lambda x: torch.zeros_like(x).copy_(x),
    "copy to": lambda x: x.copy_(torch.arange(3.0)),
    "fill": lambda x: x[1:].fill_(5),
    "update": lambda x: x.add_(1),
    "out": lambda x: torch.add(x.new_ones(3), 1, out=x),
    "join": lambda x: torch.cat([x, x]),
    "product": lambda x: torch.nn.functional.linear(x, x[None]),
    "repeat": lambda x: x.repeat_interleave(2),
    "fallback": lambda x: torch.special.bessel_j1(x),
}
NEGATED_VIEWS = {
    "of a conjugate": lambda z: z.conj().imag,
    "of floats": lambda z: torch._neg_view(torch.view_as_real(z)[:, 0]),
}


@pytest.mark.parametrize("use", NEGATED_USES)
@pytest.mark.parametrize("view", NEGATED_VIEWS)
def test_a_negated_view_on_the_device(view, use):
    def program(device):
        z = torch.tensor([1 + 2j, -3 + 4j, 5 - 6j]).to(device)
        return NEGATED_USES[use](NEGATED_VIEWS[view](z)), z, z.conj().clone(), z.conj() * 2

    agrees_on_the_device(program)


@pytest.mark.parametrize("use", ["clone", "cast", "arithmetic", "update", "join"])
def test_a_negated_input_after_a_plain_one(use):
    run = compiled(NEGATED_USES[use])
    for view in (lambda x: x, torch._neg_view):
        ours, theirs = torch.arange(1.0, 4), torch.arange(1.0, 4)
        assert_same(run(view(ours)).resolve_neg(), NEGATED_USES[use](view(theirs)).resolve_neg())
        assert_same(ours, theirs)


@pytest.mark.parametrize("first", DTYPES, ids=str)
def test_views_of_other_dtypes_keep_every_byte(first):
    def program(device):
        dice = random.Random(1)
        # As float16, many of these are signalling NaNs, and as bools they are neither 0 nor 1.
        raw = torch.tensor(
            [dice.choice([2, 0x7D, 0xFC, 0x41]) for _ in range(64)], dtype=torch.uint8
        )
        storage = raw.to(device).view(first)
        seen = []
        for step, dtype in enumerate(dice.sample(list(DTYPES) * 2, 20)):
            view = storage.view(dtype)
            start = dice.randrange(len(view) - 2)
            view[start] = step % 2
            view[start + 1 : start + 2].copy_(storage.view(torch.uint8)[step : step + 1] > 9)
            seen += [storage.view(torch.uint8).clone(), view[start : start + 2].double()]
        return seen

    with runs_natively():
        agrees_on_the_device(program)


def test_a_storage_keeps_its_size_under_a_wider_dtype():
    raw = torch.arange(7, dtype=torch.uint8).to("tenuto")
    raw[:4].view(torch.int32).add_(1)
    raw[6] = 9
    assert (raw.untyped_storage().nbytes(), raw.tolist()) == (7, [1, 1, 2, 3, 4, 5, 9])


def test_set_shares_a_storage():
    def program(device):
        a, b, c = torch.arange(6.0).to(device), *torch.zeros(2, 1).to(device).clone().unbind()
        before = a + 1
        b.set_(a.untyped_storage(), 1, (2, 2), (1, 2)).mul_(3)
        c.set_(a[4:]).neg_()
        same = [a.is_set_to(a.detach()), b.is_set_to(a), c.is_set_to(a[4:]), a.is_set_to(before)]
        return a, b, c, before, torch.tensor(same)

    agrees_on_the_device(program)


def test_copies_that_do_not_block_arrive():
    x = torch.arange(3.0).to("tenuto", non_blocking=True)
    for dtype in (torch.float32, torch.float64):
        fetched = x.to("cpu", dtype, non_blocking=True)
        assert (fetched.device.type, fetched.dtype, fetched.tolist()) == ("cpu", dtype, [0, 1, 2])
        fetched.zero_()


def add_mirror(x, y):
    x.add_(y.flip(0))
    return x + 0


def write_then_read(x, y):
    x.mul_(2)
    return y + 1


def write_both(x, y):
    x.add_(1)
    y.mul_(3)
    return x - y


PAIRS = [
    lambda a: (a[:50].clone(), a[50:].clone()),
    lambda a: (a[:50], a[:50].detach()),
    lambda a: (a[:50], a[50:]),
    lambda a: (a[:50], a[10:60]),
    lambda a: (a[20:70], a[:50]),
    lambda a: (a[:50], torch.from_numpy(a.numpy()[5:55])),
]


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("fn", [add_mirror, write_then_read, write_both])
def test_inputs_may_overlap_otherwise_than_when_traced(fn, dynamic):
    for first in (PAIRS[0], PAIRS[3], PAIRS[5]):
        torch._dynamo.reset()
        run = compiled(fn, dynamic)
        for pair in [first, *PAIRS]:
            ours, theirs = torch.arange(100.0), torch.arange(100.0)
            assert_same(run(*pair(ours)), fn(*pair(theirs)))
            assert_same(ours, theirs)


@pytest.mark.parametrize(
    "pair",
    [
        lambda a, i: (a[i : i + 6], a[i + 1 : i + 7]),
        lambda a, i: (a.view(-1, 4)[:6, i], a.view(-1, 4)[:6, i + 1]),
    ],
    ids=["windows", "columns"],
)
def test_overlapping_inputs_may_move_along_their_base(pair):
    run = compiled(write_both, dynamic=False)
    for length, i in [(24, 0), (24, 1), (24, 2), (40, 0), (24, 0)]:
        ours, theirs = torch.arange(float(length)), torch.arange(float(length))
        assert_same(run(*pair(ours, i)), write_both(*pair(theirs, i)))
        assert_same(ours, theirs)


@pytest.mark.parametrize("offset", [None, 3])
def test_a_strided_write_follows_the_inputs_storage_offset(offset):
    def write(x):
        x.as_strided((2,), (2,), offset).add_(100)

    run = compiled(write, dynamic=False)
    for start in (0, 2, 1, 0):
        ours, theirs = torch.arange(12.0), torch.arange(12.0)
        run(ours[start : start + 8])
        write(theirs[start : start + 8])
        assert_same(ours, theirs)


def test_parts_of_one_buffer_that_do_not_overlap_run_natively():
    run, buffer = compiled(write_both), torch.zeros(4, 50)
    for i, j in itertools.permutations(range(3), 2):
        with runs_natively():
            run(buffer[i], buffer[j])


def test_a_bad_index_spoils_no_element_of_an_input():
    def store(cache, places):
        cache[places] = 9

    cache = torch.arange(3.0)
    with pytest.raises(IndexError):
        compiled(store)(cache, torch.tensor([7, -7]))
    assert cache.tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    "fn",
    [
        lambda x: x.nonzero().squeeze(),
        lambda x: x[x > 0].squeeze(0) + 1,
        lambda x: x[x.nonzero().squeeze()],
        lambda x: x[x > 0][:, None].squeeze((0, 1))[None],
    ],
)
def test_squeezing_a_count_of_one_is_right_or_refused(fn):
    run, two, one = compiled(fn), torch.tensor([4, 5, 0]), torch.tensor([0, 5, 0])
    assert_same(run(two), fn(two))
    try:
        got = run(one)
    except RuntimeError as error:
        assert "squeeze" in str(error)
    else:
        assert_same(got, fn(one))


@pytest.mark.parametrize(
    "change",
    [
        lambda layer: layer.load_state_dict(torch.nn.Linear(96, 96).state_dict()),
        lambda layer: layer.weight[40, 7].add_(1),
        lambda layer: layer.weight.data.mul_(2),
    ],
    ids=["load_state_dict", "one element", "data"],
)
@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_frozen_weights_are_packed_again_after_a_change(change, mode):
    layer, x = torch.nn.Linear(96, 96), torch.randn(40, 96)
    run = compiled(lambda v: layer(v), freeze=True)
    with mode():
        for _ in range(4):
            run(x)
        change(layer)
        with runs_natively():
            assert_same(run(x), layer(x), 1e-4)


def step_one_row(layer):
    layer.weight.grad = torch.zeros_like(layer.weight)
    layer.weight.grad[40] = 1
    torch.optim.SGD([layer.weight], lr=1, fused=True).step()


@pytest.mark.parametrize(
    ("mode", "change"),
    [(torch.inference_mode, lambda layer: layer.weight[40].add_(1)), (torch.no_grad, step_one_row)],
    ids=["made in inference mode", "a fused optimiser"],
)
def test_frozen_weights_follow_writes_that_pytorch_does_not_count(mode, change):
    with mode():
        layer, x = torch.nn.Linear(96, 96), torch.randn(40, 96)
        run = compiled(lambda v: layer(v), freeze=True)
        for _ in range(4):
            run(x)
        change(layer)
        assert_same(run(x), layer(x), 1e-4)


@pytest.mark.parametrize(
    "edit",
    [
        lambda raw: raw.byteswap(torch.float32),
        lambda raw: raw.fill_(7),
        lambda raw: raw.__setitem__(3, 9),
        lambda raw: raw.copy_(torch.ones(4).untyped_storage()),
    ],
)
def test_the_bytes_of_a_storage_can_be_edited(edit):
    ours, theirs = torch.arange(4.0).to("tenuto"), torch.arange(4.0)
    edit(ours.untyped_storage())
    edit(theirs.untyped_storage())
    assert ours.untyped_storage().tolist() == theirs.untyped_storage().tolist()
    assert_same(ours.cpu(), theirs)
