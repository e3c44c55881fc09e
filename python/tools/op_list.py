"""The text of docs/op_list.md."""

import textwrap

from tenuto import _C

_HEAD = """\
# The list of ops

Generated from the Python bindings by `./run generate`. The manual is [ops.md](ops.md). C++ has the
same names, except `log_sigmoid` and `cross_entropy_loss`, and `linalg_solve` for `linalg.solve`.
"""


def page() -> str:
    parts = [_HEAD]
    for title, names in _C.op_families.items():
        words = " ".join(f"`{name}`" for name in sorted(set(names)))
        parts.append(f"## {title}\n\n{textwrap.fill(words, width=100)}\n")
    return "\n".join(parts)
