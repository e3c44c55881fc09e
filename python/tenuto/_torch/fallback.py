"""What happens to an op that Tenuto lacks."""

import warnings


class Unsupported(Exception):
    """Tenuto cannot run an op with these arguments. The message gives the cause."""


class FallbackWarning(UserWarning):
    """An op runs in PyTorch."""


class FallbackError(RuntimeError):
    """An op would run in PyTorch, and the strict setting forbids that."""


# What the op library raises for arguments that it does not take. PyTorch then has the last word,
# and raises its own error if the call is wrong.
REFUSALS = (Unsupported, RuntimeError, TypeError, ValueError, IndexError, ArithmeticError)

_warned: set[str] = set()


def report_fallback(name: str, cause: str, *, strict: bool) -> None:
    if strict:
        raise FallbackError(f"{name}: cannot run in Tenuto, and strict is set: {cause}")
    if name not in _warned:
        _warned.add(name)
        warnings.warn(f"{name}: runs in PyTorch: {cause}", FallbackWarning, stacklevel=2)
