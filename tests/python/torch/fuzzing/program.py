"""A random program, as data."""

import dataclasses
import enum
import re

import torch


class Kind(enum.Enum):
    EXACT = "must give eager's bits"
    POINTWISE = "each element must be about as near to float64's as eager's is"
    INEXACT = "the worst element must be about as near to float64's as eager's worst"
    RANDOM = "must keep to its range, and have eager's mean"
    ATTEMPT = "must raise if eager does, and only then"
    WRITE = "has no value"


@dataclasses.dataclass(frozen=True)
class Statement:
    kind: Kind
    name: str  # of its value, or of the tensor that it writes to
    code: str
    is_read: bool = True  # a value that nothing reads may be fused away
    holds: str = ""  # for a random result `v`
    under_autocast: bool = False

    @property
    def is_adopted(self):
        """Whether eager goes on from our result, once that has been judged."""
        return self.kind in (Kind.POINTWISE, Kind.INEXACT, Kind.RANDOM)

    @property
    def operands(self):
        target = [self.name] if self.kind is Kind.WRITE else []
        return sorted({*re.findall(r"\bv\d+\b", self.code), *target})

    @property
    def line(self):
        if self.kind is Kind.WRITE:
            return self.code
        return f"{'with autocast(): ' * self.under_autocast}{self.name} = {self.code}"


@dataclasses.dataclass(frozen=True)
class Call:
    """What changes from one run of a program to the next."""

    sizes: tuple[int, int, int]
    salt: int = 0  # for other values
    inputs_overlap: bool = False


@dataclasses.dataclass(frozen=True)
class Program:
    """The first two statements make the inputs, v0 and v1."""

    route: str
    default_dtype: torch.dtype
    statements: tuple[Statement, ...]
    calls: tuple[Call, ...]

    def without(self, positions):
        """Also without the statements that need those."""
        kept, names = [], set()
        for i, statement in enumerate(self.statements):
            if i < 2 or (i not in positions and names.issuperset(statement.operands)):
                kept.append(statement)
                names.add(statement.name)
        return dataclasses.replace(self, statements=tuple(kept))

    def with_input_for(self, name):
        """With v0 in place of that value."""
        statements = [
            dataclasses.replace(s, code=re.sub(rf"\b{name}\b", "v0", s.code))
            for s in self.statements
            if s.name != name
        ]
        return dataclasses.replace(self, statements=tuple(statements))

    def __str__(self):
        heading = f"# {self.route}, default {self.default_dtype}, {', '.join(map(str, self.calls))}"
        return "\n".join([heading, *(statement.line for statement in self.statements)])
