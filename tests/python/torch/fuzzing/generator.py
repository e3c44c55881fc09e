"""Makes a program from a seed, running it in eager meanwhile to learn what eager accepts."""

import dataclasses
import functools
import random
import re

import tenuto as tn
import torch

from fuzzing import templates
from fuzzing.libraries import DTYPES
from fuzzing.program import Call, Kind, Program, Statement
from fuzzing.reference import Eager, has_own_elements
from fuzzing.vocabulary import default_dtype

SIDES = [0, 1, 1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 33]
LONG_SIDES = [63, 65, 130, 300, 515, 1000, 2051, 4500]
FLOATS = ["f16", "bf16", "f32", "f64"]
INTEGERS = ["u8", "i8", "i16", "i32", "i64"]
MAX_ELEMENTS = 40_000
# These can give as many elements as the product of their operands'.
QUADRATIC = re.compile(r"@ small|einsum|linear\(small|one_hot|\[index|conv.*small")
# Tracing takes seconds, so only one program in so many is compiled.
COMPILED_SHARE = 12


def route_of(seed):
    return "compile" if seed % COMPILED_SHARE == 0 else ("api", "device")[seed % 2]


@functools.cache
def _suits(template, route):
    if route != "api":
        return not re.search(r"borrowed|lent|array_like|operand", template) and (
            route == "device" or not re.search(r"uploaded|overwrite", template)
        )
    is_pytorchs = re.search(r"\b(torch|F)\.|checkpoint", template)
    attributes = re.findall(r"(?<!\bm)\.([a-z]\w*)", template)
    return not is_pytorchs and all(hasattr(tn.Tensor, name) for name in attributes)


def _choose_calls(dice):
    sizes = [[dice.choice(SIDES[low:]) for _ in range(3)] for low in (3, 0, 3)]
    if dice.random() < 0.7:
        sizes[2] = dice.sample([dice.choice(LONG_SIDES), dice.randint(2, 3), dice.randint(1, 4)], 3)
    return [Call(tuple(each)) for each in sizes]


class _Generator:
    def __init__(self, seed, route, leave_out):
        self.dice = dice = random.Random(seed)
        self.route, self.leave_out = route, leave_out
        others = [torch.float64, torch.float16, torch.bfloat16]
        is_usual = route == "api" or dice.random() < 0.7
        self.default_dtype = torch.float32 if is_usual else dice.choice(others)
        self.calls = _choose_calls(dice)
        self.statements, self.tensors = [], []
        moves = [
            (Kind.EXACT, templates.EXACT, 10),
            (Kind.WRITE, templates.WRITES, 4),
            (Kind.POINTWISE, templates.POINTWISE, 1),
            (Kind.INEXACT, templates.INEXACT, 6 if route == "compile" else 3),
            (Kind.RANDOM, templates.RANDOM, 1),
            (Kind.EXACT, templates.REPLAYS, 0.4),
            (Kind.ATTEMPT, templates.RISKS, 1),
        ]
        if dice.random() < 0.3:
            moves += [(Kind.EXACT, templates.SHARED_VALUES, 3)]
            moves += [(Kind.WRITE, templates.SHARED_WRITES, 2)]
        moves = [(kind, list(filter(self.allows, table)), odds) for kind, table, odds in moves]
        self.moves = [move for move in moves if move[1]]

    def allows(self, template):
        is_left_out = self.leave_out and re.search(self.leave_out, template)
        return _suits(template, self.route) and not is_left_out

    def run(self):
        self.add_inputs()
        self.restart()
        for _ in range(self.dice.randint(*((5, 14) if self.route == "compile" else (10, 36)))):
            kind, table, _ = self.dice.choices(self.moves, [move[2] for move in self.moves])[0]
            self.try_template(kind, self.dice.choice(table))
        return Program(self.route, self.default_dtype, tuple(self.statements), tuple(self.calls))

    def add_inputs(self):
        dice, longest = self.dice, max(range(3), key=self.calls[2].sizes.__getitem__)
        for name in ("v0", "v1"):
            if name == "v0" or dice.random() < 0.5:
                dims = [dice.randrange(3) for _ in range(dice.randint(1, 3))]
                dims = [d for i, d in enumerate(dims) if d != longest or d not in dims[:i]]
                dtype = dice.choice([*DTYPES, *FLOATS])
                code = f"make({dims}, {dtype!r}, {dice.randrange(99)})"
            else:
                code = f"twin(v0, {dtype!r}, {dims}, {dice.randrange(99)})"
            self.statements.append(Statement(Kind.EXACT, name, code))
            self.tensors.append(name)
        # These two run the code that the first call has compiled.
        self.calls.append(Call(self.calls[0].sizes, salt=1))
        if code.startswith("twin"):
            self.calls.append(Call(self.calls[0].sizes, inputs_overlap=True))

    def restart(self):
        self.eagers = [Eager(self.route, call) for call in self.calls]
        for eager in self.eagers:
            for statement in self.statements:
                eager.execute(statement)

    def values(self, name):
        return [eager.scope[name] for eager in self.eagers]

    def new_name(self):
        return f"v{len(self.statements)}"

    def try_template(self, kind, template):
        dice = self.dice
        x = dice.choice(self.tensors[-4:] if dice.random() < 0.7 else self.tensors)
        y = dice.choice([x, *self.tensors])
        if self.is_too_large(template, x, y):
            return
        rank = max(self.values(x)[0].dim(), 1)
        fields = {"x": x, "y": y, "d": dice.randrange(rank), "e": dice.randrange(rank)}
        fields |= {"k": dice.randint(1, 3), "t": dice.choice([*DTYPES, "f32", "f32"])}
        fields |= {"f": dice.choice(FLOATS), "i": dice.choice(INTEGERS)}
        template, _, rest = template.partition(" ; ")
        under_autocast = self.route == "compile" and kind is Kind.INEXACT and dice.random() < 0.4
        if under_autocast:
            fields["f"] = dice.choice(["f32", "bf16"])
        if kind is Kind.INEXACT and dice.random() < 0.5:  # long sums are the ones that go wrong
            sizes = max(self.values(x), key=torch.numel).shape
            fields["d"] = sizes.index(max(sizes)) if sizes else 0
        if "{r}" in template:
            fields["r"] = self.operand(f"real({x}, {fields['f']})")
        if "{p}" in template:
            dtype = "f32" if under_autocast or dice.random() < 0.3 else fields["f"]
            fields["p"] = self.operand(f"weights({rest.format(**fields)}, {dtype})")
        if None in fields.values():
            return
        code = template.format(**fields)
        if kind is Kind.INEXACT and "bincount" not in code and dice.random() < 0.5:
            leaf = fields["p" if "p" in fields and dice.random() < 0.4 else "r"]
            code = f"slope(lambda {leaf}: {code}, {leaf})"
        if kind is Kind.ATTEMPT:
            self.attempt(code)
        elif kind is Kind.WRITE:
            self.write(x, code)
        else:
            holds = rest.format(**fields) if kind is Kind.RANDOM else ""
            is_read = dice.random() < 0.7
            self.compute(Statement(kind, self.new_name(), code, is_read, holds, under_autocast))

    def is_too_large(self, template, x, y):
        pairs = list(zip(self.values(x), self.values(y if "{y}" in template else x), strict=True))
        may_multiply = QUADRATIC.search(template) or any(a.shape != b.shape for a, b in pairs)
        return may_multiply and any(a.numel() * b.numel() > 10_000_000 for a, b in pairs)

    def operand(self, code):
        statement = Statement(Kind.EXACT, self.new_name(), code, is_read=False)
        if not self.is_accepted(statement):
            return None
        self.statements.append(statement)
        return statement.name

    def is_accepted(self, statement):
        try:
            for eager in self.eagers:
                eager.execute(statement)
        except Exception:
            return False
        return True

    def compute(self, statement):
        if not self.is_accepted(statement):
            if self.route != "compile" and "overwrite" not in statement.code:
                self.attempt(statement.code)
        elif all(v.numel() <= MAX_ELEMENTS and v.dim() <= 6 for v in self.values(statement.name)):
            self.statements.append(statement)
            self.tensors.append(statement.name)
        if "overwrite" in statement.code and statement not in self.statements:
            self.restart()

    def write(self, target, code):
        if not all(map(has_own_elements, self.values(target))):
            return
        statement = Statement(Kind.WRITE, target, code)
        if self.is_accepted(statement):
            # The last value written may be one that nothing else reads.
            self.statements = [
                dataclasses.replace(s, is_read=True) if s.name == target else s
                for s in self.statements
            ]
            self.statements.append(statement)
            return
        self.restart()  # it may have happened in some of the calls
        if self.route != "compile" and not re.search(r" \+?= |out=", code):
            self.attempt(f"(lambda {target}: {code})({target}.clone())")

    def attempt(self, code):
        self.statements.append(Statement(Kind.ATTEMPT, self.new_name(), f"refusal(lambda: {code})"))


def generate(seed, route=None, leave_out=None):
    """`leave_out` is a regular expression for templates that must not be used."""
    torch.manual_seed(seed)
    generator = _Generator(seed, route or route_of(seed), leave_out)
    with default_dtype(generator.default_dtype):
        return generator.run()
