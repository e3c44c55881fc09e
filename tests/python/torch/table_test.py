"""The op table covers Core ATen."""

import inspect

import torch
from tenuto._torch.nodes import LAYOUT_QUERIES
from tenuto._torch.ops import DECOMPOSITIONS, TABLE
from tenuto._torch.ops.table import STORAGE_OPS, Entry

aten = torch.ops.aten

READ_BY_THE_COMPILER = {
    *LAYOUT_QUERIES,
    aten._local_scalar_dense.default,
    aten.sym_is_contiguous.default,
}
NEED_COMPLEX_NUMBERS = {aten._fft_c2r.default, aten._fft_r2c.default}


def core_ops():
    for name in torch._C._dispatch_get_all_op_names():
        if name.startswith("aten::"):
            base, _, overload = name.removeprefix("aten::").partition(".")
            op = getattr(getattr(aten, base), overload or "default")
            if torch.Tag.core in op.tags:
                yield op


def reaches_a_backend(op):
    """Tracing removes mutations, and the ops that PyTorch defines through others."""
    composite = torch._C.DispatchKey.CompositeImplicitAutograd
    return not op._schema.is_mutable and not op.has_kernel_for_dispatch_key(composite)


def test_every_forward_core_op_is_covered():
    forward = {op for op in core_ops() if reaches_a_backend(op) and "backward" not in op.name()}
    assert len(forward) > 150
    missing = forward - {*TABLE, *STORAGE_OPS, *DECOMPOSITIONS, *READ_BY_THE_COMPILER}
    assert missing == NEED_COMPLEX_NUMBERS


def test_every_python_entry_takes_the_arguments_of_its_schema():
    entries = [entry for entry in TABLE.values() if inspect.isfunction(entry.function)]
    assert len(entries) > 50
    for entry in entries:
        binding = Entry(entry.op, inspect.signature(entry.function).bind)
        try:
            binding((), {}, torch.float32)
        except TypeError as error:
            raise AssertionError(entry.op) from error


def test_no_op_of_the_table_is_decomposed_first():
    assert not TABLE.keys() & DECOMPOSITIONS.keys()
