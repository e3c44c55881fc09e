"""Judges a result that need not have eager's bits. Each function gives the fault, or None."""

import re

import torch

from fuzzing.program import Kind

# The relative error that anyone may have. For the half types it is one rounding. The wider ones
# get more, as a sum in their own precision depends on its order.
ROUNDING = {
    torch.float16: 2**-10,
    torch.bfloat16: 2**-7,
    torch.float32: 2**-21,
    torch.float64: 2**-46,
}
TIMES_EAGERS_ERROR = 4


def same(a, b):
    return (a == b) | (a.isnan() & b.isnan())


def _finite_or_zero(x):
    return x.nan_to_num(0, 0, 0)


def _allowed_error(statement, eager, want, truth):
    # A statement of several ops may pass through the dtype of any of its operands.
    is_one_op = statement.kind is Kind.POINTWISE
    operands = [] if is_one_op else [eager.scope[name] for name in statement.operands]
    dtypes = [x.dtype for x in (want, *operands) if x.is_floating_point()]
    if statement.under_autocast:
        dtypes.append(torch.bfloat16)
    if "hardsigmoid" in statement.code:
        dtypes.append(torch.float32)  # eager's slope is a float32 1/6, even in float64
    rounding = max(ROUNDING[dtype] for dtype in dtypes)
    eagers = _finite_or_zero(want.double() - truth).abs()
    # Where terms cancel, eager may be exact by luck. This is what rounding the operands would do.
    sensitivity = _finite_or_zero(eager.in_float64(statement, rounding) - truth).abs()
    own = _finite_or_zero(truth).abs() * rounding
    limits = torch.finfo(want.dtype)
    if is_one_op:
        return TIMES_EAGERS_ERROR * eagers + sensitivity + own + limits.tiny
    # A result that is zero in theory is noise of the precision that it is computed in.
    noise = 16 * min(rounding, ROUNDING[torch.float32]) + limits.tiny * limits.eps
    # Where its input is constant, a norm divides that noise by the root of its eps.
    if "_norm(" in statement.code and _finite_or_zero(truth).abs().max() < noise:
        noise /= 1e-5**0.5
    return TIMES_EAGERS_ERROR * eagers.max() + sensitivity.max() + own.max() + noise


def inexact_fault(statement, eager, got, want):
    if same(got, want).all():
        return None
    truth = eager.in_float64(statement)
    error = (got.double() - truth).abs()
    is_right = error <= _allowed_error(statement, eager, want, truth)
    is_right |= same(got, want) | same(got, truth.to(got.dtype))
    if re.search(r"\b(sinh|cosh)\b", statement.code):
        # In eager's vector lanes these overflow with exp, at half of the largest float64.
        is_right |= (got.double() * 2 == truth) & truth.isinf()
    if is_right.all():
        return None
    worst = error.nan_to_num(torch.inf).masked_fill(is_right, -1).argmax()
    ours, eagers, true = (x.flatten()[worst].item() for x in (got, want, truth))
    return f"has {ours} where eager has {eagers} and float64 has {true}"


def random_fault(statement, got, want):
    got, want = got.double(), want.double()
    holds = eval(statement.holds, {"v": got, "torch": torch})
    if not holds.all():
        return f"has {got[~holds][0].item()}, which breaks {statement.holds}"
    # Seven standard errors: chance gives that once in 10^11.
    if got.numel() >= 100:
        spread = ((got.var() + want.var()) / got.numel()).sqrt()
        if (got.mean() - want.mean()).abs() > 7 * spread + 10 / got.numel():
            return f"has the mean {got.mean().item()}, and in eager {want.mean().item()}"
    return None
