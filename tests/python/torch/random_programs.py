"""Random programs on the device, against PyTorch eager on the CPU.

    ./run python tests/python/torch/random_programs.py FIRST_SEED COUNT

Every statement is exact on the small whole numbers that it is given, so all bits must agree. A
failure is shrunk, and printed as Python.
"""

import random
import sys

import tenuto
import tenuto.torch
import torch
from tenuto._torch.ops import values

DTYPES = [*map(str, values.DTYPES), "torch.float32", "torch.float32"]
SIZES = [0, 1, 1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 33]
MAX_ELEMENTS = 20_000

# {x} and {y} are tensors, {d} and {e} dimensions of x, {k} a small integer and {t} a dtype.
EXPRESSIONS = """
    {x} + {y} | {x} - {y} | {x} * {y} | {x} * {k} | {k} - {x} | {x} + 0.5 | {x} / 4 | {x} / {y}
    {x} < {y} | {x} == {k} | {x} >= 0.5 | {x} // 3 | {x} % -3 | {x} & {y} | {x} ^ {k} | ~{x} | -{x}
    {x} >> {k} | {x}.abs() | {x}.clamp(-2, {k}) | {x}.floor() | {x}.sign() | {x}.isnan()
    torch.where({x} > 0, {x}, {y}) | {x}.masked_fill({y} > 1, {k}) | torch.logical_or({x}, {y})
    tame({x}).to({t}) | tame(torch.maximum({x}, {y})) | torch.zeros_like({x}) | {x}.clone()
    {x}.transpose({d}, {e}) | {x}.unsqueeze({d}) | {x}.movedim({d}, 0)[1:] | {x}[..., ::2]
    {x}[..., : -{k}] | {x}.select({d}, -1) | {x}.reshape(-1) | {x}.contiguous() | {x}.flip({d})
    {x}.diagonal(0, 0, -1) | {x}.expand({k}, *{x}.shape) | {x}.unfold({d}, 2, {k})
    {x}.chunk(2, {d})[-1] | {x}.roll({k}, {d}) | {x}.tril({k}) | {x}.repeat_interleave(2, {d})
    torch.cat([{x}, {y}, {x}], {d}) | torch.stack([{x}, {x} * 2], {d}) | F.pad({x}, [{k}, -1])
    tame({x}).sum({d}) | tame({x}).sum() | tame({x}).sum({d}, True) - {x} | {x}.any({d})
    tame({x}).amax({d}) | tame({x}).argmin({d}) | tame({x}).cumsum({d})
    tame({x}).sort(dim={d}, stable=True)[1] | tame({x}).float() @ tame({y}).float().mT
    F.conv1d(tame({x}).float()[:, None], tame({y}).float()[:2, None, :2], padding={k})
    {x}[{x} > 0] | {x}.nonzero() | {x}[index({y}, {x}, 0)] | {x}.gather({d}, index({x}, {x}, {d}))
    tame({x}).scatter_add({d}, index({x}, {x}, {d}), tame({x}))
    slope(lambda w: (w.transpose({d}, {e}).cumsum(0) ** 2).flip({d}), {x})
    slope(lambda w: (w * tame({y})).relu()[..., ::{k}] * w.sum(), {x})
    slope(lambda w: w[w > 0] * 2, {x})
    slope(lambda w: w.clone().mul_(2)[1:].add_(w[:1]) ** 2, {x})
"""
STATEMENTS = """
    {x}.add_({k}) | {x}.mul_({y}.clone()) | {x}.copy_(tame({y})) | {x}.zero_() | {x}[..., ::2] = {k}
    {x}[{x} > 0] = {k} | {x}.clamp_(max={k}) | {x}.transpose({d}, {e})[0] += 1 | {x}.unsqueeze_({d})
    seen.append({x}.to("cpu", copy=True)) | sync()
"""


def choices(table):
    return [part.strip() for line in table.strip().splitlines() for part in line.split(" | ")]


def tame(x):
    """Small whole numbers, whose sums are exact in any order, and no negative zero."""
    if not x.is_floating_point():
        return x.clone()
    return x.float().nan_to_num().clamp(0, 3).round().abs()


def index(numbers, x, dim):
    return tame(numbers).long() % max(x.size(dim), 1)


def slope(function, x):
    leaf = tame(x).double().requires_grad_()
    return torch.autograd.grad(function(leaf).sum(), leaf)[0].add(0.0).contiguous()


def has_own_elements(x):
    """Writing to elements that share memory has no defined result."""
    places = torch.arange(x.untyped_storage().nbytes() // x.element_size())
    return len(places.as_strided(x.shape, x.stride(), x.storage_offset()).unique()) == x.numel()


def new_scope(sizes, device):
    def make(dims, dtype, seed):
        shape = [sizes[dim] for dim in dims]
        numbers = torch.randint(-4, 5, shape, generator=torch.Generator().manual_seed(seed))
        return numbers.to(dtype).to(device)

    sync = tenuto.torch.sync if device == "tenuto" else lambda: None
    helpers = {"tame": tame, "index": index, "slope": slope, "make": make, "sync": sync}
    return {"torch": torch, "F": torch.nn.functional, "seen": [], **helpers}


def generate(seed):
    """Statements that eager accepts at each of the sizes."""
    dice = random.Random(seed)
    settings = [[dice.choice(SIZES[low:]) for _ in range(3)] for low in (3, 3, 0)]
    scopes = [new_scope(sizes, "cpu") for sizes in settings]
    program, names = [], []
    for _ in range(dice.randint(10, 40)):
        name, writes = f"v{len(names)}", names and dice.random() < 0.25
        if len(names) < 2:
            dims = [dice.randrange(3) for _ in range(dice.randint(1, 3))]
            template = f"make({dims}, {{t}}, {dice.randrange(99)})"
        else:
            template = dice.choice(choices(STATEMENTS if writes else EXPRESSIONS))
        writes = writes and len(names) >= 2
        x = dice.choice(names[-4:] or [name])
        rank = max(scopes[0][x].dim(), 1) if names else 1
        fields = {"d": dice.randrange(rank), "e": dice.randrange(rank), "k": dice.randint(1, 3)}
        fields |= {"x": x, "y": dice.choice([x, *names]), "t": dice.choice(DTYPES)}
        line = ("" if writes else f"{name} = ") + template.format(**fields)
        if writes and not all(has_own_elements(scope[x]) for scope in scopes):
            continue
        try:
            for scope in scopes:
                exec(line, scope)
                assert writes or (scope[name].numel() <= MAX_ELEMENTS and scope[name].dim() <= 6)
        except Exception:
            if writes:  # it may have happened at some of the sizes
                scopes = [run(program, sizes, "cpu") for sizes in settings]
            continue
        program.append(line)
        names += [] if writes else [name]
    return program, settings


def run(program, sizes, device):
    scope = new_scope(sizes, device)
    exec("\n".join(program), scope)
    return scope


def results(scope):
    scope["sync"]()
    return [*scope["seen"], *(value.cpu() for name, value in scope.items() if name[0] == "v")]


def fault(program, sizes):
    try:
        want = results(run(program, sizes, "cpu"))
    except Exception:
        return None  # shrinking has removed something that it needs
    try:
        got = results(run(program, sizes, "tenuto"))
        torch.testing.assert_close(got, want, rtol=0, atol=0, equal_nan=True)
    except Exception as error:
        return repr(error)
    return None


def find_fault(seed):
    """The smallest form of the seed's program that goes wrong, or None."""
    program, settings = generate(seed)
    sizes = next((sizes for sizes in settings if fault(program, sizes)), None)
    if sizes is None:
        return None
    for i in reversed(range(len(program))):
        if fault(program[:i] + program[i + 1 :], sizes):
            del program[i]
    return "\n".join([f"# seed {seed}, sizes {sizes}: {fault(program, sizes)}", *program])


def main(first, count):
    torch.set_num_threads(1)
    failures = 0
    for report in filter(None, map(find_fault, range(first, first + count))):
        failures += 1
        print(report, flush=True)
    print(f"{count} programs against PyTorch: {failures} failed; {tenuto.metrics()}")
    return failures > 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:3])))
