"""Running a function's operators as one plan."""

import functools
import types
from collections.abc import Callable
from typing import Any, Generic, ParamSpec, TypeVar

from keyrail._native import CaptureReport, Plans

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


class Captured(Generic[_Arguments, _Result]):
    """A function under capture."""

    def __init__(self, function: Callable[_Arguments, _Result]) -> None:
        functools.update_wrapper(self, function, updated=())
        self._function = function
        self._plans = Plans()

    def __call__(self, /, *args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        return self._plans.call(self._function, args, kwargs)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def report(self) -> CaptureReport:
        """How often plans were at hand, and what became of the last call."""
        return self._plans.report()


def capture(function: Callable[_Arguments, _Result]) -> Captured[_Arguments, _Result]:
    """A function that does what `function` does, faster. It also serves as a decorator.

    It calls `function` every time, but only records the operators; a record that has been seen
    before runs as a fused plan.
    """
    return Captured(function)
