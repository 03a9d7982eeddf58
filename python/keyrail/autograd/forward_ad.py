"""Forward mode: a dual tensor carries a tangent, which operators pass on to their results."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from keyrail import _native
from keyrail._native import Tensor


class Unpacked(NamedTuple):
    primal: Tensor
    tangent: Tensor | None


@contextmanager
def dual_level() -> Iterator[None]:
    """Tangents that are made within it end with it. Levels nest."""
    _native.open_dual_level()
    try:
        yield
    finally:
        _native.close_scope()


def make_dual(primal: Tensor, tangent: Tensor) -> Tensor:
    return _native.make_dual(primal, tangent)


def unpack_dual(dual: Tensor) -> Unpacked:
    return Unpacked(*_native.unpack_dual(dual))
