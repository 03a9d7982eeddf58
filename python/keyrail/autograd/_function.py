"""Functions with a derivative of their own."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

from keyrail import _native
from keyrail._native import Tensor


class Context:
    """What one call's `forward` leaves for its `backward` and `jvp`. It takes any attribute."""

    saved_tensors: tuple[Tensor, ...] = ()
    needs_input_grad: tuple[bool, ...] = ()

    def save_for_backward(self, *tensors: Tensor) -> None:
        self.saved_tensors = tensors


def _as_list(value: Any) -> list[Any]:
    return [*value] if isinstance(value, tuple | list) else [value]


def _run_linear(
    linear: Callable[..., Any],
    ctx: Context,
    saved: list[Tensor],
    needs: list[bool],
    given: list[Tensor],
) -> list[Tensor | None]:
    own = copy.copy(ctx)  # so that the node never holds a tensor that leads back to it
    own.saved_tensors, own.needs_input_grad = tuple(saved), tuple(needs)
    return _as_list(linear(own, *given))


class Function:
    """A subclass defines static methods, in operators, and is called through `apply`.

    `forward(ctx, *args)` returns a tensor or a tuple of them. `backward(ctx, *grads)` returns a
    gradient or None per argument. `jvp(ctx, *tangents)` may be left out.
    """

    forward: ClassVar[Callable[..., Any]]
    backward: ClassVar[Callable[..., Any]]
    jvp: ClassVar[Callable[..., Any] | None] = None

    @classmethod
    def apply(cls, *args: Any) -> Any:
        ctx = Context()
        ctx.needs_input_grad = tuple(isinstance(arg, Tensor) and arg.requires_grad for arg in args)
        others = [None if isinstance(arg, Tensor) else arg for arg in args]
        is_single = True

        def forward(tensors: list[Tensor | None]) -> tuple[list[Tensor], list[Tensor]]:
            nonlocal is_single
            given = (other if x is None else x for x, other in zip(tensors, others, strict=True))
            result = cls.forward(ctx, *given)
            is_single = isinstance(result, Tensor)
            results, saved, ctx.saved_tensors = _as_list(result), [*ctx.saved_tensors], ()
            if not all(isinstance(each, Tensor) for each in results):
                raise TypeError(f"{cls.__name__}: forward must return a tensor or a tuple of them")
            return results, saved

        results = _native.apply_function(
            cls.__name__,
            forward,
            partial(_run_linear, cls.backward, ctx),
            partial(_run_linear, cls.jvp, ctx) if cls.jvp else None,
            [arg if isinstance(arg, Tensor) else None for arg in args],
        )
        return results[0] if is_single else tuple(results)
