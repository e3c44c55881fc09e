"""Loops of any length, their memory, and Ctrl-C, on the device."""

import copy
import functools
import subprocess
import sys

import pytest
import tenuto
import tenuto.torch
import torch
from checks import assert_same, runs_natively
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence
from torch.utils._pytree import tree_leaves
from torch.utils.checkpoint import checkpoint


def outcome(model, x, *states):
    """The results, and the gradients of the inputs and the weights."""
    device = next(model.parameters()).device
    leaves = [each.detach().to(device).requires_grad_() for each in (x, *states)]
    given = [tuple(leaves[1:])] if len(states) == 2 else leaves[1:]
    results = tree_leaves(model(leaves[0], *given))
    loss = sum(result.square().sum() for result in results)
    return [t.cpu() for t in [*results, *torch.autograd.grad(loss, [*leaves, *model.parameters()])]]


KINDS = {
    "lstm": nn.LSTM,
    "projected": functools.partial(nn.LSTM, proj_size=3),
    "gru": nn.GRU,
    "tanh": nn.RNN,
    "relu": functools.partial(nn.RNN, nonlinearity="relu"),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"num_layers": 2, "bidirectional": True, "batch_first": True},
        {"bias": False, "dtype": torch.float64},
    ],
    ids=str,
)
@pytest.mark.parametrize("length", [1, 6])
def test_a_recurrent_network_gives_eager_answers(kind, settings, length):
    theirs = KINDS[kind](4, 5, **settings)
    ours = copy.deepcopy(theirs).to("tenuto")
    x = torch.randn(length, length, 4, dtype=settings.get("dtype"))
    states = [torch.randn_like(state) for state in tree_leaves(theirs(x)[1])]
    with runs_natively():
        assert_same(outcome(ours, x, *states), outcome(theirs, x, *states), 1e-5)
        with torch.no_grad():
            assert_same(ours(x[0].to("tenuto"))[0].cpu(), theirs(x[0])[0], 1e-5)


@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU, nn.RNN])
def test_a_layer_of_several_blocks(kind):
    theirs = kind(4, 64, bidirectional=True)
    x = torch.randn(11, 500, 4)
    assert_same(outcome(copy.deepcopy(theirs).to("tenuto"), x), outcome(theirs, x), 1e-3)


@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU, nn.RNN])
def test_a_recurrent_network_has_a_second_derivative(kind):
    def second(model):
        x = torch.arange(12.0, device=model.weight_hh_l0.device).view(3, 1, 4).requires_grad_()
        # The second run starts from a state that depends on the same input and weights.
        output, _ = model(x / 9, model(x / 7)[1])
        firsts = torch.autograd.grad(output.sum(), [x, model.weight_hh_l0], create_graph=True)
        total = sum(first.square().sum() for first in firsts)
        return [each.cpu() for each in [*firsts, *torch.autograd.grad(total, model.weight_hh_l0)]]

    theirs = kind(4, 5, bidirectional=True)
    assert_same(second(copy.deepcopy(theirs).to("tenuto")), second(theirs), 1e-5)


class OnPacked(nn.Module):
    def __init__(self, network):
        super().__init__()
        self.network, self.lengths = network, []

    def forward(self, x):
        packed = pack_padded_sequence(x, self.lengths, batch_first=True, enforce_sorted=False)
        output, ends = self.network(packed)
        return pad_packed_sequence(output, padding_value=2, total_length=x.size(1))[0], ends


@pytest.mark.parametrize("kind", ["lstm", "gru", "relu"])
def test_packed_sequences_of_any_lengths_share_their_code(kind):
    theirs = OnPacked(KINDS[kind](4, 5, num_layers=2, bidirectional=True))
    ours = copy.deepcopy(theirs).to("tenuto")
    for batches in ([[7, 2, 9], [6, 6, 3, 1]], [[1, 12, 5, 5, 8], [4, 4], [11, 3, 2]]):
        tenuto.reset_metrics()
        for lengths in batches:
            ours.lengths = theirs.lengths = lengths
            x = torch.randn(len(lengths), 13, 4)
            x[lengths.index(min(lengths)), min(lengths)] = torch.nan  # in the padding
            with runs_natively():
                assert_same(outcome(ours, x), outcome(theirs, x), 1e-4)
    assert tenuto.metrics().compiles == 0


class PythonLoop(nn.Linear):
    def forward(self, x):
        states = [x[0]]
        for t in range(len(x)):
            states.append((super().forward(states[-1]) + x[t]).tanh())
        return torch.stack(states)


@pytest.mark.parametrize("kind", [nn.LSTM, KINDS["projected"], nn.GRU, PythonLoop])
def test_training_at_new_lengths_compiles_nothing(kind):
    theirs = kind(4, 4)
    ours = copy.deepcopy(theirs).to("tenuto")
    for lengths in ([9, 7, 12, 8, 50, 500, 420], [10, 33, 6, 610, 95]):
        tenuto.reset_metrics()
        for x in (torch.randn(length, 3, 4) for length in lengths):
            assert_same(outcome(ours, x), outcome(theirs, x), 1e-3)
    assert tenuto.metrics().compiles == 0


def test_a_short_sequence_after_long_ones_compiles_nothing_though_only_the_loss_is_read():
    model = PythonLoop(4, 4).to("tenuto")
    optimizer = torch.optim.SGD(model.parameters(), 0.01)
    for lengths in ([1700, 800, 90, 1000], [7, 33, 41, 1200]):
        tenuto.reset_metrics()
        for length in lengths:
            loss = model(torch.randn(length, 3, 4).to("tenuto")).square().mean()
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
            loss.item()
    assert tenuto.metrics().compiles == 0


def peak_mebibytes(call):
    tenuto.torch.sync()
    torch.accelerator.reset_peak_memory_stats()
    before = torch.accelerator.memory_allocated()
    call()
    return (torch.accelerator.max_memory_allocated() - before) / 2**20


def test_a_checkpoint_keeps_no_activations():
    blocks = [nn.Sequential(nn.Linear(4, 512), nn.GELU(), nn.Linear(512, 4)) for _ in range(12)]
    blocks = nn.Sequential(*blocks).to("tenuto")

    def step():
        x = torch.randn(1024, 4, device="tenuto")
        for block in blocks:
            x = x + checkpoint(block, x, use_reentrant=False)
        x.square().mean().backward()
        tenuto.torch.sync()

    assert peak_mebibytes(step) < 12  # each block has two activations of 2 MiB


def test_the_gradients_of_slices_add_up_in_place():
    x = torch.ones(32, 256, 128, device="tenuto", requires_grad=True)  # 4 MiB

    def step():
        sum(x[t] * t + x[t : t + 1][0] for t in range(32)).sum().backward()
        assert x.grad[:, 0, 0].tolist() == list(range(1, 33))

    assert peak_mebibytes(step) < 12


@pytest.mark.parametrize("route", ["tenuto", "device", "compiled"])
def test_ctrl_c_stops_a_run_that_would_take_minutes(route):
    program = """if True:
        import os, signal, sys, threading, time
        import tenuto as m
        if sys.argv[1] != "tenuto":
            import torch as m
        if sys.argv[1] == "device":
            import tenuto.torch
            m.set_default_device("tenuto")

        def slow(x):
            return (x[:, None, None] * x[:, None] + x).sin().sin().sin().cos().sum((1, 2))

        if sys.argv[1] == "compiled":
            slow = m.compile(slow, backend="tenuto", dynamic=True)
        slow(m.ones(3)).tolist()
        signal.signal(signal.SIGINT, signal.default_int_handler)  # as a notebook does
        x = m.ones(5_000)
        x.tolist()
        threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            slow(x).tolist()
        except KeyboardInterrupt:
            print(x.sum().item())
    """
    command = [sys.executable, "-c", program, route]
    assert subprocess.check_output(command, text=True, timeout=120) == "5000.0\n"
