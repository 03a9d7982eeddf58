"""Finding out what is wrong with a gradient."""

import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from keyrail import _native
from keyrail._native import Tensor
from keyrail._tree import Flattened, tensors_in


def _call_site() -> str:
    for frame, line in traceback.walk_stack(sys._getframe()):
        if frame.f_globals.get("__name__", "").partition(".")[0] != "keyrail":
            return f"{frame.f_code.co_filename}:{line}"
    return "an unknown place"


@contextmanager
def detect_anomaly() -> Iterator[None]:
    """Within it a backward pass raises at the first NaN, and names the operator and its line."""
    _native.open_anomaly_mode(_call_site)
    try:
        yield
    finally:
        _native.close_scope()


def to_graphviz(*tensors: Tensor) -> str:
    """The backward graph behind some tensors."""
    return _native.to_graphviz([*tensors])


def _checker(check: Callable[..., None], description: str) -> Callable[..., bool]:
    def run(
        function: Callable[..., Any],
        inputs: Tensor | tuple[Any, ...],
        *,
        eps: float = 1e-6,
        atol: float = 1e-5,
        rtol: float = 1e-3,
        check_forward_ad: bool = True,
    ) -> bool:
        args = (inputs,) if isinstance(inputs, Tensor) else inputs
        flat = Flattened(lambda given: function(*given), args)
        check(flat, tensors_in(args), eps, atol, rtol, check_forward_ad)
        return True

    run.__doc__ = description
    return run


gradcheck = _checker(_native.gradcheck, "Raises unless the Jacobians match central differences.")
gradgradcheck = _checker(_native.gradgradcheck, "`gradcheck` for the function's gradient.")
