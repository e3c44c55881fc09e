"""The list of the sweep's cases, and short ways to add to it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch

Shape = tuple[int, ...]
Function = Callable[..., Any]
Operands = Callable[[], list[torch.Tensor]]


class Case(NamedTuple):
    make: Operands
    function: Function
    goes_backward: bool
    is_random: bool


CASES: dict[str, Case] = {}


def case(name: str, make: Operands, function: Function, random: bool = False) -> None:
    CASES[name] = Case(make, function, False, random)


def both(name: str, make: Operands, function: Function) -> None:
    """Forwards alone, and then with the gradients."""
    case(name, lambda: [x.detach() for x in make()], function)
    CASES[name + " +bwd"] = Case(make, function, True, False)


def normal(*sizes: int) -> torch.Tensor:
    return torch.randn(sizes)


def trained(*sizes: int) -> torch.Tensor:
    return torch.randn(sizes, requires_grad=True)


def below(high: int, *sizes: int, dtype: torch.dtype = torch.int64) -> torch.Tensor:
    return torch.randint(high, sizes, dtype=dtype)
