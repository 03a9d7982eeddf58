"""Mixed precision."""

from collections.abc import Iterator
from contextlib import contextmanager

from keyrail import _native
from keyrail._native import DType


@contextmanager
def autocast(dtype: DType = DType.bfloat16, enabled: bool = True) -> Iterator[None]:
    """Within it, products and convolutions run in `dtype`, and sums and losses in float32."""
    before = _native.get_autocast_dtype()
    _native.set_autocast_dtype(dtype if enabled else None)
    try:
        yield
    finally:
        _native.set_autocast_dtype(before)
