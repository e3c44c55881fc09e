"""What NumPy does when one operand of a ufunc is a tensor."""

import operator
from collections.abc import Callable
from typing import Any

from tenuto import _C

# NumPy's arrays and scalars call these ufuncs for their operators.
_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "floor_divide": operator.floordiv,
    "remainder": operator.mod,
    "power": operator.pow,
    "matmul": operator.matmul,
    "bitwise_and": operator.and_,
    "bitwise_or": operator.or_,
    "bitwise_xor": operator.xor,
    "left_shift": operator.lshift,
    "right_shift": operator.rshift,
    "equal": operator.eq,
    "not_equal": operator.ne,
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
}


def _as_array(value: Any) -> Any:
    return value.numpy() if isinstance(value, _C.Tensor) else value


def array_ufunc(self: _C.Tensor, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
    """`array + x` is Tenuto's op. Anything else is NumPy's, such as `array += x`, which must write
    to the array."""
    apply = _OPERATORS.get(ufunc.__name__)
    if apply and method == "__call__" and not options and inputs[1] is self:
        first = inputs[0]
        if hasattr(first, "__dlpack__"):
            return apply(_C.from_dlpack(first), self)
        if getattr(first, "shape", None) == ():
            return apply(first.item(), self)
    if "out" in options:
        options["out"] = tuple(map(_as_array, options["out"]))
    options = {name: _as_array(value) for name, value in options.items()}
    return getattr(ufunc, method)(*map(_as_array, inputs), **options)
