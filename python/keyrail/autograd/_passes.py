"""Gradients, and switching their recording on and off."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from keyrail import _native
from keyrail._native import Tensor

_Item = TypeVar("_Item", bound=Tensor | None)


def _as_list(tensors: Tensor | Sequence[_Item] | None) -> list[Tensor | _Item]:
    if tensors is None:
        return []
    return [tensors] if isinstance(tensors, Tensor) else [*tensors]


def backward(
    tensors: Tensor | Sequence[Tensor],
    grad_tensors: Tensor | Sequence[Tensor | None] | None = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
) -> None:
    """Adds the gradient of `tensors` to each leaf's `grad`."""
    _native.backward(_as_list(tensors), _as_list(grad_tensors), retain_graph, create_graph)


def grad(
    outputs: Tensor | Sequence[Tensor],
    inputs: Tensor | Sequence[Tensor],
    grad_outputs: Tensor | Sequence[Tensor | None] | None = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    *,
    allow_unused: bool = False,
) -> tuple[Tensor | None, ...]:
    """The gradient of `outputs` by each of `inputs`; None for an unused one, if that is allowed."""
    seeds = _as_list(grad_outputs)
    return tuple(
        _native.grad(
            _as_list(outputs), _as_list(inputs), seeds, retain_graph, create_graph, allow_unused
        )
    )


@contextmanager
def _grad_mode(enabled: bool) -> Iterator[None]:
    before = _native.is_grad_enabled()
    _native.set_grad_enabled(enabled)
    try:
        yield
    finally:
        _native.set_grad_enabled(before)


@contextmanager
def no_grad() -> Iterator[None]:
    """Within it, or within a function that it decorates, nothing is recorded for backward."""
    with _grad_mode(False):
        yield


@contextmanager
def enable_grad() -> Iterator[None]:
    """Undoes an enclosing `no_grad`."""
    with _grad_mode(True):
        yield
