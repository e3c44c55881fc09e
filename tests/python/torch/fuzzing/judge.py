"""Finds what a program gets wrong. Every excuse that the fuzzer makes is in this file.

Tenuto runs the whole program at once, so that it fuses. Eager then follows a statement at a time.
It judges each inexact or random result on that statement's own operands, and goes on from our
value. So every other statement can be held to eager's bits.
"""

import dataclasses
import re

import torch

from fuzzing import accuracy, routes
from fuzzing.program import Kind
from fuzzing.reference import Eager, has_own_elements
from fuzzing.vocabulary import default_dtype

# Eager lacks a kernel for the dtype, or a gradient for a mix of two. To have one is no fault.
NO_KERNEL = re.compile(r"not implemented for '|^Found dtype \w+ but expected")
# These run in PyTorch, and are here to show that a fallback draws from the right generator.
LACKING = re.compile(r"multinomial|poisson")


@dataclasses.dataclass(frozen=True)
class Fault:
    message: str
    name: str = ""  # of the value at fault, if one is
    has_raised: bool = False


class _EagerStops(Exception):
    """Our random or rounded values have led to a statement that has no right answer."""


def _first_line(error):
    return f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0][:200]}"


def _form_fault(got, want):
    if not isinstance(got, torch.Tensor):
        return f"is a {type(got).__name__}"
    if (got.dtype, got.shape) == (want.dtype, want.shape):
        return None
    return f"is {got.dtype}{list(got.shape)}, not {want.dtype}{list(want.shape)}"


def _bits_fault(got, want):
    differs = ~accuracy.same(got, want)
    if not differs.any():
        return None
    return f"has {got[differs][0].item()} for {want[differs][0].item()}, among {differs.sum()}"


def _has_empty_operand(statement, eager):
    return any(eager.scope[name].numel() == 0 for name in statement.operands)


def _refusal_fault(statement, eager, ours, eagers):
    # docs/ops.md: an empty tensor gets the same checks as any other, where eager's differ.
    if (ours is None) == (eagers is None) or _has_empty_operand(statement, eager):
        return None
    # No element is reached by the stride of a size of 1, so Tenuto does not keep eager's.
    has_lone_column = any(eager.scope[name].shape[-1:] == (1,) for name in statement.operands)
    if has_lone_column and "stride" in str(ours or eagers):
        return None
    # docs/ops.md: a new tensor is contiguous, where eager's has strides that `view(dtype)` refuses.
    views_new_tensor = re.search(r"\.(clone|nan_to_num)\(\)|whole\(", statement.code)
    if eager.route == "api" and views_new_tensor and "stride(-1)" in str(eagers):
        return None
    if eagers is None:
        return f"raises {_first_line(ours)}"
    return None if NO_KERNEL.search(str(eagers)) else f"does not raise {_first_line(eagers)}"


def _step(statement, eager, values):
    if statement.kind is Kind.WRITE and not has_own_elements(eager.scope[statement.name]):
        raise _EagerStops
    try:
        eager.execute(statement)
    except Exception:
        raise _EagerStops from None
    want = eager.scope[statement.name]
    if statement.kind is Kind.ATTEMPT:
        return _refusal_fault(statement, eager, values[statement.name], want)
    if not statement.is_adopted:
        return None
    got = values[f"first_{statement.name}"]
    if problem := _form_fault(got, want):
        return problem
    if statement.kind is Kind.RANDOM:
        problem = accuracy.random_fault(statement, got, want)
    else:
        problem = accuracy.inexact_fault(statement, eager, got, want)
    if has_own_elements(want):
        want.copy_(got)
    else:
        eager.scope[statement.name] = got.clone()
    return problem


def _follow(program, call, eager, outcome):
    for statement in program.statements:
        if problem := _step(statement, eager, outcome.values):
            return Fault(f"{statement.name} {problem}", statement.name)
    tensors = {name: x for name, x in eager.scope.items() if isinstance(x, torch.Tensor)}
    for name, want in tensors.items():
        got = outcome.values.get(name, want)
        if problem := _form_fault(got, want) or _bits_fault(got, want):
            return Fault(f"{name} {problem}", name)
    if outcome.fallbacks and not _may_fall_back(program, call, tensors.values()):
        return Fault("an op ran in PyTorch")
    return None


def _may_fall_back(program, call, tensors):
    # A compiled graph that writes to an input was not traced for this overlap.
    is_new_overlap = program.route == "compile" and call.inputs_overlap
    is_lacking = any(LACKING.search(statement.code) for statement in program.statements)
    # A lazily negated view is PyTorch's to make.
    is_negated = any("_neg_view" in statement.code for statement in program.statements)
    is_lacking |= is_negated and program.route == "compile"
    return is_new_overlap or is_lacking or any(x.numel() == 0 for x in tensors)


def _eager_accepts(program, call):
    eager = Eager(program.route, call)
    try:
        for statement in program.statements:
            eager.execute(statement)
    except Exception:
        return False
    return True


def fault_of(program, backend="tenuto"):
    with default_dtype(program.default_dtype):
        outcomes = routes.outcomes(program, backend)
        for number, call in enumerate(program.calls):
            try:
                outcome = next(outcomes)
            except Exception as error:
                if not _eager_accepts(program, call):
                    return None  # shrinking has removed a write that it needs
                return Fault(f"call {number} raises {_first_line(error)}", has_raised=True)
            try:
                fault = _follow(program, call, Eager(program.route, call), outcome)
            except _EagerStops:
                continue
            if fault:
                return dataclasses.replace(fault, message=f"in call {number}, {fault.message}")
    return None


def is_fault_of_tracing(program):
    """No backend can mend what PyTorch gets wrong before the backend sees it."""
    return program.route == "compile" and fault_of(program, routes.AS_TRACED) is not None


def is_rightly_refused(program):
    """For a program whose last statement raises: whether eager's does too, given our values.

    It also may be a check that eager skips for an empty tensor.
    """
    *earlier, last = program.statements
    before = dataclasses.replace(program, statements=tuple(earlier))
    with default_dtype(program.default_dtype):
        for call, outcome in zip(program.calls, routes.outcomes(before), strict=True):
            eager = Eager(program.route, call)
            try:
                _follow(before, call, eager, outcome)
                eager.execute(last)
            except Exception:
                return True
            if program.route == "api" and _has_empty_operand(last, eager):
                return True
    return False
