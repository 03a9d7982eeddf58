"""Changing what is kept for the backward pass."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, ParamSpec, TypeVar, cast

from keyrail import _native
from keyrail._native import Tensor
from keyrail._tree import Flattened, tensors_in, with_tensors

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def checkpoint(
    function: Callable[_Arguments, _Result], /, *args: _Arguments.args, **kwargs: _Arguments.kwargs
) -> _Result:
    """Calls `function` but keeps only its arguments; a backward pass calls it again."""
    flat = Flattened(lambda given: function(*given[0], **given[1]), (args, kwargs))
    results = _native.checkpoint(flat, tensors_in((args, kwargs)))
    return cast(_Result, with_tensors(flat.form, results))


@contextmanager
def saved_tensors_hooks(
    pack: Callable[[Tensor], Any], unpack: Callable[[Any], Tensor]
) -> Iterator[None]:
    """Within it, what `pack` returns is saved in place of a tensor, and later given to `unpack`."""
    _native.open_saved_tensor_hooks(lambda tensor: partial(unpack, pack(tensor)))
    try:
        yield
    finally:
        _native.close_scope()
