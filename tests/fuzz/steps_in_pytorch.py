"""steps_in_pytorch.py PRINT_STEPS FIRST_SEED COUNT: holds the op library to PyTorch.

The interpreter runs what the op library has recorded, so it shares that library's mistakes with
compiled code. Here PyTorch evaluates each step of the same programs, on the interpreter's operands.
"""

import collections
import json
import re
import subprocess
import sys
import warnings

import torch
from cpp_in_pytorch import NoSuchOverload, evaluate

# Inputs, random numbers, and gradients, which need more than their operands' values.
NOT_REPEATABLE = re.compile(r"WholeNumbers|Fractions|rand|dropout|autograd::|requires_grad_")
# A few roundings, relative to the result's largest element where terms may cancel.
TOLERANCES = {torch.float16: 2e-3, torch.bfloat16: 2e-2, torch.float32: 2e-5, torch.float64: 1e-9}


def to_tensor(array):
    dtype, data = getattr(torch, array["dtype"]), bytearray.fromhex(array["bytes"])
    flat = torch.frombuffer(data, dtype=dtype) if data else torch.empty(0, dtype=dtype)
    return flat.reshape(array["sizes"]).clone()


def only_exp_overflows(x):
    """Eager's vector lanes give sinh and cosh as infinity here, and its scalar code does not."""
    size = x.abs().to(torch.promote_types(x.dtype, torch.float32))
    return (size.exp().isinf() & (size - 0.7).exp().isfinite()).any()


def eager_varies(code, operands, result):
    """The cases of docs/ops.md in which eager's answer depends on the processor or the kernel."""
    floats = [x for x in operands if x.is_floating_point()]
    may_cast = re.search(r"\.to\(|copy_", code) and not (
        result is not None and result.is_floating_point() and "to(k" not in code
    )
    if may_cast and any(not ((x > -129) & (x < 256)).all() for x in floats):
        return True
    if re.search(r"searchsorted|attention", code) and any(x.isnan().any() for x in floats):
        return True
    if re.search(r"\b(sinh|cosh)", code) and any(only_exp_overflows(x) for x in floats):
        return True
    wide_integers = [x for x in operands if x.dtype in (torch.int32, torch.int64)]
    has_lowest = any((x == torch.iinfo(x.dtype).min).any() for x in wide_integers)
    return bool(has_lowest and re.search(r"div|%|fmod", code))


def difference(got, want):
    if (got.dtype, got.shape) != (want.dtype, want.shape):
        return f"is {got.dtype}{list(got.shape)}, not {want.dtype}{list(want.shape)}"
    is_right = got == want
    if want.is_floating_point() and want.numel() > 0:
        a, b = got.double(), want.double()
        is_near = (a - b).abs() <= TOLERANCES[want.dtype] * b.abs().clamp(min=1)
        is_right |= (is_near & b.isfinite()) | (a.isnan() & b.isnan())
    if is_right.all():
        return None
    return f"has {got[~is_right][0].item()} for {want[~is_right][0].item()}"


def in_eager(code, names):
    """Eager's index_put rounds a half type after each term; see docs/ops.md."""
    x = names.get("x")
    if "index_put" not in code or x.dtype not in (torch.float16, torch.bfloat16):
        return evaluate(code, names)
    halves = {k: v for k, v in names.items() if torch.is_tensor(v) and v.dtype == x.dtype}
    evaluate(code, names | {k: v.clone() for k, v in halves.items()})  # for its errors
    return evaluate(code, names | {k: v.float() for k, v in halves.items()}).to(x.dtype)


def verdict(step):
    """ "right", "skipped", or what is wrong."""
    if NOT_REPEATABLE.search(step["code"]):
        return "skipped"
    operands = [to_tensor(array) for array in step["operands"]]
    got = step["result"] and to_tensor(step["result"])
    if eager_varies(step["code"], operands, got):
        return "skipped"
    names = step["names"] | dict(zip("xyz", operands, strict=False))
    names["dtype"] = getattr(torch, names["dtype"])
    # Eager checks empty tensors by rules of its own.
    has_empty = any(x is not None and x.numel() == 0 for x in (*operands, got))
    try:
        want = in_eager(step["code"], names)
    except (NoSuchOverload, AttributeError, TypeError) as error:
        return f"cannot be evaluated, for {error!r}"
    except (RuntimeError, IndexError, ValueError) as error:
        if got is None:
            return "right"
        lacks_dtype = "not implemented for '" in str(error)
        return "skipped" if lacks_dtype or has_empty else f"does not raise {str(error)[:120]!r}"
    if got is None:
        return "skipped" if has_empty else "raises"
    if step["code"].startswith("conv") and operands[0].size(1) == 0:
        return "skipped"  # with no input channels, eager forgets the output's
    return difference(got, want) or "right"


def check(printer, first, count):
    """Gives a report for each wrong step, and how many were right and skipped."""
    reports, counts = [], collections.Counter()
    with subprocess.Popen([printer, str(first), str(count)], stdout=subprocess.PIPE) as process:
        for step in map(json.loads, process.stdout):
            found = verdict(step)
            if found in ("right", "skipped"):
                counts[found] += 1
                continue
            operands = [f"{array['dtype']}{array['sizes']}" for array in step["operands"]]
            reports.append(
                f"seed {step['seed']}: {step['code']} {found}: {operands} {step['names']}"
            )
    if process.returncode != 0:
        reports.append(f"print_steps ended with status {process.returncode}")
    return reports, counts


def main(printer, first, count):
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    reports, counts = check(printer, first, count)
    for report in reports:
        print(report)
    print(
        f"{count} programs from seed {first}, step by step against PyTorch: {len(reports)} failed "
        f"({counts['right']} steps right, {counts['skipped']} skipped)"
    )
    return bool(reports)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
