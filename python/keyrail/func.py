"""Function transforms. They nest in any order, and take trees of tensors wherever they take one."""

from collections.abc import Callable
from typing import Any

from keyrail import _native
from keyrail._native import Tensor
from keyrail._native import looped_counts as looped_counts
from keyrail._tree import (
    Flattened,
    form_of,
    map_tensors,
    per_tensor,
    require_tensors,
    tensors_in,
    with_tensors,
)

_Function = Callable[..., Any]
_Positions = int | tuple[int, ...]


def _of_some(
    function: _Function, argnums: _Positions, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[Flattened, Any]:
    """The function of the chosen arguments alone, and those."""
    positions = [argnums] if isinstance(argnums, int) else argnums
    if not all(-len(args) <= position < len(args) for position in positions):
        raise IndexError(f"argnums is {argnums}, but there are {len(args)} arguments")
    if len({position % len(args) for position in positions}) != len(positions):
        raise ValueError(f"argnums {argnums} names an argument twice")
    primal = args[argnums] if isinstance(argnums, int) else tuple(args[i] for i in argnums)
    require_tensors(primal, "the arguments to differentiate by")

    def call(varied: Any) -> Any:
        given = [*args]
        for i, value in zip(
            positions, [varied] if isinstance(argnums, int) else varied, strict=True
        ):
            given[i] = value
        return function(*given, **kwargs)

    return Flattened(call, primal), primal


def _matching(model: Any, tree: Any, name: str) -> list[Tensor]:
    """The tensors of `tree` in the order of `model`'s, even if a dict's keys come in another."""
    tensors = per_tensor(tree, model, name)
    if len(tensors) != len(tensors_in(tree)) or not all(isinstance(x, Tensor) for x in tensors):
        raise ValueError(f"{name} must have a tensor for each tensor that they belong to")
    return tensors


def value_and_grad(
    function: _Function, argnums: _Positions = 0, has_aux: bool = False
) -> _Function:
    """Gives what `function` returns, and its gradient. With `has_aux` that is `(value, aux)`."""

    def transformed(*args: Any, **kwargs: Any) -> Any:
        flat, primal = _of_some(function, argnums, args, kwargs)
        values, grads = _native.value_and_grad(flat, tensors_in(primal))
        result = with_tensors(flat.form, values)
        is_pair = isinstance(result, tuple) and len(result) == 2
        if is_pair != has_aux or not isinstance(result[0] if has_aux else result, Tensor):
            raise TypeError("grad: the function must return a tensor, or with has_aux a pair")
        return result, with_tensors(primal, grads)

    return transformed


def grad(function: _Function, argnums: _Positions = 0, has_aux: bool = False) -> _Function:
    """Gives the gradient by the arguments at `argnums`; with `has_aux`, `(gradient, aux)`."""
    both = value_and_grad(function, argnums, has_aux)

    def transformed(*args: Any, **kwargs: Any) -> Any:
        result, gradient = both(*args, **kwargs)
        return (gradient, result[1]) if has_aux else gradient

    return transformed


def vjp(function: _Function, *primals: Any) -> tuple[Any, Callable[[Any], Any]]:
    """The value, and the function from its cotangent to a tuple with those of the primals."""
    require_tensors(primals, "vjp: the primals")
    flat = Flattened(lambda given: function(*given), primals)
    values, pull_back = _native.vjp(flat, tensors_in(primals))
    form = form_of(primals)

    def on_trees(cotangent: Any) -> Any:
        return with_tensors(form, pull_back(_matching(flat.form, cotangent, "vjp: the cotangents")))

    return with_tensors(flat.form, values), on_trees


def jvp(
    function: _Function, primals: tuple[Any, ...], tangents: tuple[Any, ...]
) -> tuple[Any, Any]:
    """The value and its tangent."""
    if not isinstance(primals, tuple | list):
        raise TypeError("jvp: the primals must be a tuple, with an item per argument")
    flat = Flattened(lambda given: function(*given), primals)
    directions = _matching(primals, tangents, "jvp: the tangents")
    values, slopes = _native.jvp(flat, tensors_in(primals), directions)
    return with_tensors(flat.form, values), with_tensors(flat.form, slopes)


def _jacobian(
    blocks_of: Callable[[Flattened, list[Tensor]], list[Tensor]],
    function: _Function,
    argnums: _Positions,
) -> _Function:
    def transformed(*args: Any, **kwargs: Any) -> Any:
        flat, primal = _of_some(function, argnums, args, kwargs)
        blocks = iter(blocks_of(flat, tensors_in(primal)))
        return map_tensors(lambda _: with_tensors(primal, blocks), flat.form)

    return transformed


def jacrev(function: _Function, argnums: _Positions = 0) -> _Function:
    """Gives the Jacobian, a tree like the value of trees like the primal, in one backward pass."""
    return _jacobian(_native.jacrev, function, argnums)


def jacfwd(function: _Function, argnums: _Positions = 0) -> _Function:
    """The same in one forward pass, which is cheaper if the primal has fewer elements."""
    return _jacobian(_native.jacfwd, function, argnums)


def hessian(function: _Function, argnums: _Positions = 0) -> _Function:
    return jacfwd(jacrev(function, argnums), argnums)


def _with_examples_along(dim: int, result: Tensor) -> Tensor:
    if not isinstance(dim, int):
        raise TypeError(f"vmap: out_dims must be integers, not {dim!r}")
    rank = result.dim()
    if not -rank <= dim < rank:
        raise IndexError(f"vmap: out_dims has {dim} for a result with {rank} dimensions")
    order = [*range(1, rank)]
    order.insert(dim % rank, 0)
    return result.permute(order) if dim else result


def vmap(function: _Function, in_dims: Any = 0, out_dims: Any = 0) -> _Function:
    """Calls `function` once for all examples. All share an argument whose `in_dims` is None."""

    def transformed(*args: Any, **kwargs: Any) -> Any:
        flat = Flattened(lambda example: function(*example, **kwargs), args)
        dims = per_tensor(in_dims, args, "vmap: in_dims")
        if not all(dim is None or isinstance(dim, int) for dim in dims):
            raise TypeError(f"vmap: in_dims must be integers or None, not {in_dims!r}")
        results = _native.vmap(flat, tensors_in(args), dims, 0)
        places = per_tensor(out_dims, flat.form, "vmap: out_dims")
        moved = (_with_examples_along(dim, x) for x, dim in zip(results, places, strict=True))
        return with_tensors(flat.form, moved)

    return transformed
