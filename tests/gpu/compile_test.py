"""torch.compile on CUDA tensors, against eager on the CPU. simulated.py says how."""

import copy

import pytest
import simulated
import tenuto as tn
import torch
import torch.nn.functional as F


class Block(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.table = torch.nn.Embedding(11, 16)
        self.norm = torch.nn.LayerNorm(16)
        self.projection = torch.nn.Linear(16, 48)

    def forward(self, tokens):
        x = self.table(tokens)
        q, k, v = self.projection(self.norm(x)).unflatten(-1, (3, 2, 8)).permute(2, 0, 3, 1, 4)
        x = x + F.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).flatten(2)
        return F.cross_entropy(x.flatten(0, 1), tokens.flatten())


def test_a_training_step_of_any_length(card):
    theirs = Block()
    ours = copy.deepcopy(theirs)
    step = card.compile(ours, dynamic=True)
    for length in (5, 9, 70):
        tokens = torch.randint(0, 11, (2, length))
        tn.reset_metrics()
        got, want = step(tokens), theirs(tokens)
        gradients = torch.autograd.grad(got, [*ours.parameters()])
        simulated.wait()
        torch.testing.assert_close(got, want)
        torch.testing.assert_close(gradients, torch.autograd.grad(want, [*theirs.parameters()]))
        assert (tn.metrics().compiles == 0) == (length != 5)


def test_an_input_is_updated_in_place(card):
    def update(cache, row, at):
        cache.index_copy_(0, at, row * 2)
        return cache.sum(0)

    ours, theirs, step = torch.zeros(5, 3), torch.zeros(5, 3), card.compile(update)
    for at in (1, 4):
        arguments = torch.randn(1, 3), torch.tensor([at])
        got = step(ours, *arguments)
        simulated.wait()
        torch.testing.assert_close((got, ours), (update(theirs, *arguments), theirs))


def test_strided_inputs_and_a_size_from_the_data(card):
    def kept(x):
        return x[x > 0] * 3

    x = torch.randn(9, 14)[1:, 1::2].T
    got = card.compile(kept, dynamic=True)(x)
    simulated.wait()
    torch.testing.assert_close(got, kept(x))


def test_a_bad_index_is_raised_once_by_a_later_call(card):
    pick, x = card.compile(lambda x, i: x[i] + 1), torch.arange(4.0)
    pick(x, torch.tensor([0, 9]))
    simulated.wait()
    with pytest.raises(IndexError, match="index 9 is out of bounds"):
        pick(x, torch.tensor([0, 1]))
    got = pick(x, torch.tensor([3, 1]))
    simulated.wait()
    assert got.tolist() == [4, 2]
