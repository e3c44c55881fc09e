"""The reported cases through torch.compile on CUDA tensors, against eager on the CPU."""

import contextlib
import functools
import os

import tenuto
import torch
from checks import assert_same, compiled, runs_natively
from report import run_and_exit
from reported_cases import CASES, NEEDS_TOLERANCE


class RealCard:
    def place(self, tensor):
        return tensor.cuda()

    def compile(self, function, dynamic):
        return compiled(function, dynamic)

    def wait(self):
        torch.cuda.synchronize()


def tensors_after(fn, args, wait):
    """The results, followed by the inputs as the call left them."""
    result = fn(*args)
    wait()
    tenuto.sync()
    values = [*(result if isinstance(result, tuple) else (result,)), *args]
    return [value.cpu() for value in values if torch.is_tensor(value)]


def check(card, case):
    ours = card.compile(case.fn, dynamic=True)
    for our_args, their_args in zip(case.inputs(), case.inputs(), strict=True):
        our_args = [card.place(a) if torch.is_tensor(a) else a for a in our_args]
        try:
            want = tensors_after(case.fn, their_args, card.wait)
        except RuntimeError as error:
            with contextlib.suppress(RuntimeError):
                tensors_after(ours, our_args, card.wait)
                raise AssertionError("only eager raises") from error
            continue
        with runs_natively():
            got = tensors_after(ours, our_args, card.wait)
        for pair in zip(got, want, strict=True):
            assert_same(*pair, 1e-5 if case.name in NEEDS_TOLERANCE else 0)


def main():
    installed = contextlib.nullcontext(RealCard())
    if "KIT_IS_SIMULATED" in os.environ:
        import simulated

        installed = simulated.Card().installed()
    with installed as card:
        run_and_exit({case.name: functools.partial(check, card, case) for case in CASES})


if __name__ == "__main__":
    main()
