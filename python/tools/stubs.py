"""The type stubs of tenuto._C, from the signatures that nanobind keeps.

nanobind's own generator knows neither methods that are shared with the module, nor that names
such as `int` and `dtype` mean something else inside the module and inside Tensor.
"""

import enum
import inspect
import re
import textwrap
from collections.abc import Iterator
from typing import Any

from tenuto import _C

HEADER = """\
# Written by `./run generate`. Do not edit.
# fmt: off
# ruff: noqa
# mypy: disable-error-code="misc, overload-cannot-match, overload-overlap, override"

import builtins as _b
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from enum import Enum
from typing import Any, NamedTuple, TypeAlias, final, overload

_dtype: TypeAlias = dtype
_device: TypeAlias = device
_Size: TypeAlias = _b.int | SymInt
"""

# Applied in order to each signature.
REWRITES = [
    (r"tenuto\._C\.(dtype|device)", r"_\1"),
    (r"tenuto\._C\.|collections\.abc\.", ""),
    (r"\bint \| SymInt", "_Size"),
    (r"(?<!def )\b(bool|float|int)\b", r"_b.\1"),
    (r"os\.PathLike\b(?!\[)", "os.PathLike[str]"),
    (r"\*(\w+)(?=[,)])", r"*\1: _Size"),
    (r"-> object$", "-> Any"),
]


def indented(lines: list[str]) -> list[str]:
    return textwrap.indent("\n".join(lines), "    ").split("\n")


def docstring(text: str | None) -> list[str]:
    return indented([f'"""{text}"""']) if text else []


def signature(text: str, defaults: tuple[Any, ...] | None) -> str:
    for pattern, replacement in REWRITES:
        text = re.sub(pattern, replacement, text)
    return re.sub(r"\\(\d+)", lambda match: repr((defaults or ())[int(match[1])]), text)


def function(value: Any, name: str, shared_as_method: bool = False) -> Iterator[str]:
    overloads = value.__nb_signature__
    if shared_as_method:
        overloads = [row for row in overloads if re.match(r"def \w+\(\w+: [\w.]+Tensor", row[0])]
    for text, doc, defaults in overloads:
        text = re.sub(r"def \w*", f"def {name}", signature(text, defaults), count=1)
        if shared_as_method:
            text = re.sub(r"\(\w+: Tensor", "(self", text, count=1)
        if len(overloads) > 1:
            yield "@overload"
        yield text + (":" if doc else ": ...")
        yield from docstring(doc)


def members(owner: Any) -> Iterator[str]:
    for name, value in sorted(vars(owner).items()):
        if hasattr(value, "__nb_signature__"):
            if inspect.isclass(owner) and not hasattr(value, "__get__"):
                yield "@staticmethod"
            yield from function(value, name, shared_as_method=hasattr(value, "__func__"))
        elif isinstance(value, property):
            yield "@property"
            yield from function(value.fget, name)
            if value.fset:
                yield f"@{name}.setter"
                yield from function(value.fset, name)
        elif isinstance(value, _C.dtype):
            yield f"{name}: _dtype"
        elif type(value) is int:
            yield f"{name}: _b.int"
        elif type(value) is dict and inspect.ismodule(owner):
            yield f"{name}: dict[str, Any]"
        elif inspect.isclass(value):
            yield from ["", *definition(value), ""]


def definition(cls: Any) -> list[str]:
    if issubclass(cls, enum.Enum):
        body = [f"{member.name} = {member.value}" for member in cls]
        return [f"class {cls.__name__}(Enum):", *docstring(cls.__doc__), *indented(body)]
    if issubclass(cls, tuple):
        body = [f"{field}: Tensor" for field in vars(cls)["_fields"]]
        return [f"class {cls.__name__}(NamedTuple):", *indented(body)]
    body = list(members(cls))
    return ["@final", f"class {cls.__name__}:", *docstring(cls.__doc__), *indented(body)]


def page() -> str:
    names = textwrap.wrap(", ".join(map(repr, sorted(_C.__all__))), width=96)
    lines = [HEADER, "__all__ = [", *indented(names), "]", *members(_C)]
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).rstrip() + "\n"
