"""Writes the files that follow from the bindings and from the table of ATen ops."""

import sys
from pathlib import Path

import op_list
import pytorch_op_list
import stubs

PAGES = {
    "python/tenuto/_C.pyi": stubs.page,
    "docs/op_list.md": op_list.page,
    "docs/pytorch_ops.md": pytorch_op_list.page,
}

if __name__ == "__main__":
    for name, page in PAGES.items():
        (Path(sys.argv[1]) / name).write_text(page())
