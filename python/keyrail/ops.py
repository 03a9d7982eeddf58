"""Operators by their full names, such as "add.Tensor"."""

import functools
from collections.abc import Callable
from typing import Any

from keyrail import _native


@functools.cache
def find(name: str) -> Callable[..., Any]:
    """The operator as a function. The error for an unknown name suggests the nearest."""
    # The one operator whose result is a number rather than a tensor.
    return _native.Tensor.item if name == "_local_scalar_dense" else _native.find_operator(name)


def call(name: str, /, *args: Any, **kwargs: Any) -> Any:
    """Calls an operator with the arguments of its schema."""
    return find(name)(*args, **kwargs)


def names() -> list[str]:
    """The full names of all operators, in order."""
    return _native.operator_names()
