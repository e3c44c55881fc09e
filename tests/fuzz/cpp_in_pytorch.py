"""Evaluates the C++ expressions of random programs with PyTorch.

Tenuto's ops have libtorch's names and argument order. So with other brackets an expression
is Python, and each call can be matched to one of ATen's overloads.
"""

import ast
import functools
import math
import re

import torch

CONSTANTS = {
    "true": True,
    "false": False,
    "kUInt8": torch.uint8,
    "kInt32": torch.int32,
    "kInt64": torch.int64,
    "kFloat32": torch.float32,
    "kFloat64": torch.float64,
}
_PYTHON_TYPES = {
    "Tensor": (torch.Tensor,),
    "Scalar": (bool, int, float),
    "number": (bool, int, float),
    "int": (int,),
    "float": (int, float),
    "bool": (bool,),
    "str": (str,),
}


def _pattern(shape, dtype):
    return (torch.arange(math.prod(shape)).reshape(shape) * 5 % 9 - 4).to(dtype)


def _taps(matrix, window):
    return matrix[(..., *[None] * len(window))] * _pattern(window, matrix.dtype).sign()


def _index_put(x, indices, value, accumulate=False):
    if x.dim() == 0:  # only a subscript takes a mask with no dimensions
        return x.masked_fill(indices[0], value)
    return x.index_put(indices, torch.tensor(value).to(x.dtype), accumulate)


def _sort(x, dim=-1, descending=False):
    """Eager's order among ties is unspecified, and ours is that of a stable sort."""
    return x.sort(dim=dim, descending=descending, stable=True)


def _topk(x, k, dim, largest):
    return [part.narrow(dim, 0, k) for part in _sort(x, dim, largest)]


# What is not an ATen op of the same name and arguments.
_OTHERS = {
    "Size": torch.Tensor.size,
    "size": torch.Tensor.size,
    "numel": torch.Tensor.numel,
    "sym_sizes": lambda x: list(x.shape),
    "to": torch.Tensor.to,
    "back": lambda pieces: pieces[-1],
    "get": lambda i, parts: parts[i],
    "quotient": lambda a, b: a // b if isinstance(a, int) and isinstance(b, int) else a / b,
    "Pattern": _pattern,
    "Taps": _taps,
    "index_put": _index_put,
    "index_put_": _index_put,
    "argsort": lambda *arguments: _sort(*arguments).indices,
    "topk": _topk,
    "unique": torch._unique2,
    "upsample_nearest_exact2d": torch.ops.aten._upsample_nearest_exact2d,
}


def _converted(value, formal):
    """The argument as the overload takes it. Raises LookupError if it does not."""
    kind, type_name = formal.type, str(formal.real_type)
    if isinstance(kind, torch.OptionalType):
        if isinstance(value, list) and not value:
            return None
        kind = kind.getElementType()
    if isinstance(kind, torch.ListType) and type(value) in (int, list):
        return value if isinstance(value, list) else [value] * (formal.N or 1)
    if "ScalarType" not in type_name and type(value) in _PYTHON_TYPES.get(str(kind), ()):
        return value
    raise LookupError


def _bound(op, values):
    formals = op._schema.arguments
    if len(values) > len(formals) or any(formal.is_out for formal in formals):
        raise LookupError
    args, keywords = [], {}
    for value, formal in zip(values, formals, strict=False):
        if formal.kwarg_only:
            keywords[formal.name] = _converted(value, formal)
        else:
            args.append(_converted(value, formal))
    missing = [f.name for f in formals[len(values) :] if not f.has_default_value()]
    if missing not in ([], ["cudnn_enabled"]):
        raise LookupError
    return functools.partial(op, *args, *[False] * len(missing), **keywords)


class NoSuchOverload(Exception):
    """A gap in this file, and no refusal by PyTorch."""


def _call(name, *values):
    if name in _OTHERS:
        return _OTHERS[name](*values)
    if name in ("min", "max") and isinstance(values[0], int):
        return {"min": min, "max": max}[name](values)
    if name.endswith("_"):  # our in-place ops read their operands before they write
        values = [values[0], *(v.clone() if torch.is_tensor(v) else v for v in values[1:])]
    packet = getattr(torch.ops.aten, name)
    for overload in sorted(packet.overloads(), key=lambda overload: overload != "default"):
        op = getattr(packet, overload)
        try:
            bound = _bound(op, values)
        except LookupError:
            continue
        if torch._C._dispatch_has_kernel(op.name()):
            return bound()
    raise NoSuchOverload(f"{name}{tuple(type(value).__name__ for value in values)}")


class _CallsByName(ast.NodeTransformer):
    @staticmethod
    def call(name, args):
        return ast.Call(ast.Name("call", ast.Load()), [ast.Constant(name), *args], [])

    def visit_Call(self, node):
        self.generic_visit(node)
        if isinstance(node.func, ast.Attribute):
            return self.call(node.func.attr, [node.func.value, *node.args])
        return node if node.func.id == "Shape" else self.call(node.func.id, node.args)

    def visit_BinOp(self, node):
        self.generic_visit(node)
        is_division = isinstance(node.op, ast.Div)
        return self.call("quotient", [node.left, node.right]) if is_division else node


@functools.cache
def _translated(code):
    text = re.sub(r"std::get<(\d)>\(", r"get(\1, ", code).replace("{", "[").replace("}", "]")
    tree = _CallsByName().visit(ast.parse(text, mode="eval"))
    return compile(ast.fix_missing_locations(tree), code, "eval")


def evaluate(code, names):
    """`names` has the members of `Scope` in program.h."""

    def size_of(axis):
        if axis >= 0:
            return names["x"].size(axis)
        return 1 if axis == -1 else names["n"][-2 - axis]

    functions = {"call": _call, "Shape": lambda axes: [size_of(axis) for axis in axes]}
    return eval(_translated(code), CONSTANTS | names | functions)
