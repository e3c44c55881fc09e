"""The op table covers Core ATen."""

import torch
from tenuto._torch.nodes import LAYOUT_QUERIES
from tenuto._torch.ops import DECOMPOSITIONS
from tenuto._torch.ops.table import STORAGE_OPS, all_ops, find

aten = torch.ops.aten

READ_BY_THE_COMPILER = {
    *LAYOUT_QUERIES,
    aten._local_scalar_dense.default,
    aten.sym_is_contiguous.default,
}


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
    missing = forward - {*all_ops(), *STORAGE_OPS, *DECOMPOSITIONS, *READ_BY_THE_COMPILER}
    assert missing == set()


def test_every_entry_takes_the_arguments_of_its_schema():
    assert len(all_ops()) > 450
    counts = {op: len(find(op).arguments((), {}, torch.float32)) for op in all_ops()}
    assert [op for op, count in counts.items() if count != find(op).native.arity] == []


def test_no_op_of_the_table_is_decomposed_first():
    assert not DECOMPOSITIONS.keys() & all_ops()
