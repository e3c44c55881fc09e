"""Random programs on the device, and some under torch.compile, against PyTorch eager on the CPU.

    ./run python tests/python/torch/random_programs.py FIRST_SEED COUNT

Every statement is exact on the numbers that it is given, so all bits must agree. A failure is
shrunk, and printed as Python.
"""

import random
import re
import sys
import warnings

import tenuto
import tenuto.torch
import torch
from functorch.compile import make_boxed_func
from tenuto._torch.ops import values
from torch._dynamo.backends.common import aot_autograd

DTYPES = [*map(str, values.DTYPES), "torch.float32", "torch.float32"]
SIZES = [0, 1, 1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 33]
MAX_ELEMENTS = 20_000
# Tracing takes seconds, so only one program in so many is compiled too.
COMPILED_SHARE = 40

# {x} and {y} are tensors, {d} and {e} dimensions of x, {k} a small integer and {t} a dtype.
# Nothing is divided by -1, since eager crashes on the least int64.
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
    tame({x}).sort(dim={d}, stable=True)[1] | small({x}) @ small({y}).mT
    F.conv1d(small({x})[:, None], small({y})[:2, None, :2], padding={k})
    F.conv_transpose1d(small({x})[:, None], small({y})[:1, None, :3], stride={k})
    F.max_pool1d(small({x}), 2, {k}) | F.max_pool2d(small({x}), 2, 1, 1, return_indices=True)[1]
    F.avg_pool1d(small({x}), 2, {k}) | F.interpolate(small({x}), scale_factor={k})
    F.unfold(small({x}), 2, padding=1) | F.pad(small({x}), [1, {k}], "reflect")
    torch.einsum("...i,...j->...ji", small({x}), small({y})) | F.linear(small({x}), small({y}))
    {x} << {k} | {x} != {y} | {x} <= -1 | {x} * -1.5 | {x} + 300 | {x}.fmod({k}) | {x}.square()
    torch.div({x}, -1 - {k}, rounding_mode="trunc") | tame({x}) // {y}.bool().logical_or({y} == 0)
    {x}.round() | {x}.ceil() | {x}.trunc() | {x}.reciprocal() | {x}.nan_to_num() | {x}.isinf()
    {x}.bool() | {x}.double() | {x}.half() | {x}.bfloat16() | {x}.logical_xor({y}) | {x}.all({d})
    torch.where({y} < 0, {k}, {x}) | tame(torch.fmin({x}, {y})) | tame({x}).clamp(min=tame({y}))
    {x}.isclose({x}.flip({d})) | {x}.count_nonzero({d}) | tame({x}).max({d})[1] | {x}.triu(-{k})
    {x}.squeeze() | {x}.flatten({d}) | {x}.unflatten({d}, (1, -1)) | {x}.split({k}, {d})[0] | {x}.mT
    {x}.unbind({d})[-1] | {x}.narrow({d}, 1, {k}) | {x}.repeat(*[{k}] * {x}.dim()) | {x}.detach()
    {x}.index_select({d}, index({y}, {x}, {d}).flatten()[:9]) | tame({x}).topk({k}, {d})[0]
    {x}.clone().slice_scatter({x}.narrow({d}, 0, 1), {d}, -1)
    {x}.masked_scatter({x} > 0, {x}.flip({d}))
    tame({x}).scatter_reduce({d}, index({x}, {x}, {d}), tame({x}), "amin", include_self=False)
    tame({x}).unique() | index({x}, {x}, 0).flatten().bincount() | small({x}).sign().cumprod({d})
    torch.bucketize(small({x}), small({y}).flatten().sort()[0]) | F.one_hot(index({x}, {x}, 0))
    {x}[{x} > 0] | {x}.nonzero() | {x}[index({y}, {x}, 0)] | {x}.gather({d}, index({x}, {x}, {d}))
    tame({x}).scatter_add({d}, index({x}, {x}, {d}), tame({x}))
    slope(lambda w: (w.transpose({d}, {e}).cumsum(0) ** 2).flip({d}), {x})
    slope(lambda w: (w * small({y})).relu()[..., ::{k}] * w.sum(), {x})
    slope(lambda w: w[w > 0] * 2, {x}) | slope(lambda w: w.max({d})[0] * w.abs().sum({d}), {x})
    slope(lambda w: w @ small({y}).double().mT, {x})
    slope(lambda w: F.pad(w, [{k}, -1]) ** 3, {x})
    slope(lambda w: w.gather({d}, index({x}, {x}, {d})) * w.unfold({d}, 1, 1)[..., 0], {x})
    slope(lambda w: torch.cat([w, w.roll({k}, {e})], {d}).tril().clamp(1, 2).sort()[0], {x})
    slope(lambda w: w.clone().mul_(2)[1:].add_(w[:1]) ** 2, {x})
"""
STATEMENTS = """
    {x}.add_({k}) | {x}.mul_({y}.clone()) | {x}.copy_(tame({y})) | {x}.zero_() | {x}[..., ::2] = {k}
    {x}[{x} > 0] = {k} | {x}.clamp_(max={k}) | {x}.transpose({d}, {e})[0] += 1 | {x}.unsqueeze_({d})
    {x}.masked_fill_({y} > 0, {k}) | {x}.transpose_({d}, {e}) | {x}.tril_() | {x}.sub_({y}.clone())
    {x}.index_fill_({d}, index({y}, {x}, {d}).flatten(), {k}) | {x}.neg_()
    {x}.diagonal().fill_({k})
    torch.add({y}.clone(), {k}, out={x}) if {x}.shape == {y}.shape else None
    seen.append({x}.to("cpu", copy=True)) | sync()
"""


def choices(table):
    return [part.strip() for line in table.strip().splitlines() for part in line.split(" | ")]


def tame(x):
    """Small whole numbers, whose sums are exact in any order, and no negative zero."""
    if not x.is_floating_point():
        return x.clone()
    return x.float().nan_to_num().clamp(0, 3).round().abs()


def small(x):
    return (tame(x).long() % 4).float()


def with_edges(x):
    """Every third element becomes one of its dtype's extremes."""
    if x.dtype == torch.bool:
        return x
    limits = (torch.finfo if x.is_floating_point() else torch.iinfo)(x.dtype)
    edges = [limits.min, limits.max]
    if x.is_floating_point():
        edges += [torch.nan, torch.inf, -torch.inf, -0.0, limits.tiny / 2, 0.1, -2.5]
    places = x.view(-1)[::3]
    places.copy_(torch.tensor(edges, dtype=x.dtype).repeat(len(places))[: len(places)])
    return x


def index(numbers, x, dim):
    return tame(numbers).long() % max(x.size(dim), 1)


def slope(function, x):
    leaf = small(x).double().requires_grad_()
    return torch.autograd.grad(function(leaf).sum(), leaf)[0].add(0.0).contiguous()


def has_own_elements(x):
    """Writing to elements that share memory has no defined result."""
    places = torch.arange(x.untyped_storage().nbytes() // x.element_size())
    return len(places.as_strided(x.shape, x.stride(), x.storage_offset()).unique()) == x.numel()


def new_scope(sizes, device):
    def make(dims, dtype, seed):
        shape = [sizes[dim] for dim in dims]
        numbers = torch.randint(-4, 5, shape, generator=torch.Generator().manual_seed(seed))
        return (with_edges(numbers.to(dtype)) if seed % 3 == 0 else numbers.to(dtype)).to(device)

    sync = tenuto.torch.sync if device == "tenuto" else lambda: None
    helpers = {f.__name__: f for f in (tame, small, index, slope, make)} | {"sync": sync}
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


def on_device(program, sizes, device):
    scope = run(program, sizes, device)
    scope["sync"]()
    return [*scope["seen"], *(value.cpu() for name, value in scope.items() if name[0] == "v")]


def compiled(program, sizes, backend):
    """The first two values are the arguments."""
    scope = run(program[:2], sizes, "cpu")
    names = ["v0", "v1", *(line.split()[0] for line in program[2:] if re.match(r"v\d+ =", line))]
    lines = ["def f(v0, v1):", *program[2:], f"return {', '.join(names)}"]
    exec("\n    ".join(lines), scope)
    torch._dynamo.reset()
    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
        values = torch.compile(scope["f"], backend=backend, dynamic=True)(scope["v0"], scope["v1"])
    return [*scope["seen"], *values]


def difference(program, sizes, runner, engine):
    try:
        want = on_device(program, sizes, "cpu")
    except Exception:
        return None  # shrinking has removed something that it needs
    try:
        got = runner(program, sizes, engine)
        torch.testing.assert_close(got, want, rtol=0, atol=0, equal_nan=True)
    except Exception as error:
        return f"{runner.__name__}: {error!r}"
    return None


class AsTraced(torch.fx.Interpreter):
    """Eager's ops, held to the ranks and static sizes that the graph promises a backend."""

    def run_node(self, node):
        value, traced = super().run_node(node), node.meta.get("val")
        if isinstance(traced, torch.Tensor):
            for size, promised in zip(value.shape, traced.shape, strict=True):
                assert not isinstance(promised, int) or size == promised
        return value


as_traced = aot_autograd(
    fw_compiler=lambda module, _: make_boxed_func(AsTraced(module).run),
    keep_inference_input_mutations=True,
)


def fault(program, sizes, runner):
    found = difference(program, sizes, runner, "tenuto")
    # No backend can mend what PyTorch's own tracing gets wrong.
    if found and runner is compiled and difference(program, sizes, runner, as_traced):
        return None
    return found


def find_fault(seed):
    """The smallest form of the seed's program that goes wrong, or None."""
    program, settings = generate(seed)
    trials = [(sizes, on_device) for sizes in settings]
    trials += [(settings[0], compiled)] * (seed % COMPILED_SHARE == 0)
    trial = next((trial for trial in trials if fault(program, *trial)), None)
    if trial is None:
        return None
    for i in reversed(range(2, len(program))):
        if fault(program[:i] + program[i + 1 :], *trial):
            del program[i]
    return "\n".join([f"# seed {seed}, sizes {trial[0]}: {fault(program, *trial)}", *program])


def main(first, count):
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    failures = 0
    for report in filter(None, map(find_fault, range(first, first + count))):
        failures += 1
        print(report, flush=True)
    print(f"{count} programs from seed {first} against PyTorch: {failures} failed")
    return failures > 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:3])))
