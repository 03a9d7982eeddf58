"""Trees of tensors: lists, tuples and dicts, nested in any way. Other values pass through."""

from collections.abc import Callable, Iterable
from typing import Any

from keyrail._native import Tensor


class _Place:
    """Stands for a tensor in a form."""


def map_tensors(function: Callable[[Any], Any], tree: Any) -> Any:
    """The same tree with `function(tensor)` in place of each tensor, in order."""
    if isinstance(tree, Tensor) or tree is _Place:
        return function(tree)
    if isinstance(tree, dict):
        return {key: map_tensors(function, item) for key, item in tree.items()}
    if isinstance(tree, list | tuple):
        items = [map_tensors(function, item) for item in tree]
        return tree._make(items) if hasattr(tree, "_make") else type(tree)(items)
    return tree


def tensors_in(tree: Any) -> list[Tensor]:
    tensors: list[Tensor] = []
    map_tensors(tensors.append, tree)
    return tensors


def require_tensors(tree: Any, name: str) -> None:
    """Refuses a number or an array, which would pass through and look like its own derivative."""
    if isinstance(tree, dict | list | tuple):
        for item in tree.values() if isinstance(tree, dict) else tree:
            require_tensors(item, name)
    elif tree is not None and not isinstance(tree, Tensor):
        raise TypeError(f"{name} must be tensors, not {type(tree).__name__}")


def with_tensors(model: Any, tensors: Iterable[Any]) -> Any:
    """A tree like `model`, with these in place of its tensors."""
    remaining = iter(tensors)
    return map_tensors(lambda _: next(remaining), model)


def per_tensor(setting: Any, tree: Any, name: str) -> list[Any]:
    """For each tensor of `tree`, its part of `setting`, which is a tree that may end earlier."""
    if isinstance(setting, dict) and isinstance(tree, dict) and setting.keys() == tree.keys():
        return [part for key in tree for part in per_tensor(setting[key], tree[key], name)]
    if not isinstance(setting, dict | list | tuple):
        return [setting] * len(tensors_in(tree))
    if isinstance(setting, dict) or not isinstance(tree, list | tuple) or len(tree) != len(setting):
        raise ValueError(f"{name} do not have the structure of what they describe")
    return [
        part
        for own, item in zip(setting, tree, strict=True)
        for part in per_tensor(own, item, name)
    ]


class Flattened:
    """Shows a function of a tree as one of lists, and remembers the form of its result."""

    def __init__(self, function: Callable[[Any], Any], model: Any) -> None:
        self._function = function
        self._model = form_of(model)
        self.form: Any = None

    def __call__(self, tensors: list[Tensor]) -> list[Tensor]:
        result = self._function(with_tensors(self._model, tensors))
        self.form = form_of(result)
        return tensors_in(result)


def form_of(tree: Any) -> Any:
    """A model for `with_tensors` that keeps no tensor alive."""
    return map_tensors(lambda _: _Place, tree)
