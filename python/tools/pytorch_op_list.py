"""The text of docs/pytorch_ops.md."""

import textwrap
from collections.abc import Iterable

from tenuto._torch.ops import DECOMPOSITIONS
from tenuto._torch.ops.table import STORAGE_OPS, all_ops
from torch._ops import OpOverload

_PAGE = """\
# The ATen ops that run in Tenuto

Generated from the op table by `./run generate`.
The manual is [pytorch.md](pytorch.md).

An op that PyTorch itself defines through others, such as `einsum`, `interpolate` or
`cross_entropy`, never reaches a backend and is not listed.

## Directly

{direct}

## Through PyTorch's decompositions

{decomposed}
"""


def _paragraph(ops: Iterable[OpOverload]) -> str:
    names = {op._schema.name.removeprefix("aten::") for op in ops}
    return textwrap.fill(" ".join(f"`{name}`" for name in sorted(names)), width=100)


def page() -> str:
    return _PAGE.format(
        direct=_paragraph([*all_ops(), *STORAGE_OPS]), decomposed=_paragraph(DECOMPOSITIONS)
    )
