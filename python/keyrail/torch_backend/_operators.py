"""What runs for each ATen operator: Keyrail's of that name, a few of Keyrail's, or PyTorch's."""

import functools
import warnings
from collections import Counter
from collections.abc import Callable
from typing import Any

from torch._decomp import core_aten_decompositions
from torch.utils._pytree import tree_map

import keyrail
from keyrail import Tensor
from keyrail.ops import call
from keyrail.torch_backend._crossing import to_keyrail, to_torch

Function = Callable[..., Any]

#: How often each operator that Keyrail lacks has run in PyTorch.
left_to_pytorch: Counter[str] = Counter()


def _same(tensor: Tensor) -> Tensor:
    return tensor


def _attention_inputs(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None
) -> list[Tensor | None]:
    group = query.size(1) // key.size(1)
    if group > 1:
        key, value = key.repeat_interleave(group, 1), value.repeat_interleave(group, 1)
    if mask is not None:
        mask = mask.to(query.dtype).expand([*query.shape[:3], key.size(2)])
    return [query, key, value, mask]


def _attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    dropout_p: float = 0,  # PyTorch comes here only with 0
    is_causal: bool = False,
    *,
    attn_mask: Tensor | None = None,
    scale: float | None = None,
) -> Any:
    scale = query.size(-1) ** -0.5 if scale is None else scale
    inputs = _attention_inputs(query, key, value, attn_mask)
    return call("_attention_forward", *inputs, is_causal, scale)


def _attention_backward(
    grad: Tensor,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    output: Tensor,
    logsumexp: Tensor,
    dropout_p: float,
    is_causal: bool,
    *,
    attn_mask: Tensor | None = None,
    scale: float | None = None,
) -> Any:
    scale = query.size(-1) ** -0.5 if scale is None else scale
    inputs = _attention_inputs(query, key, value, attn_mask)
    of_query, *rest = call(
        "_attention_backward", grad, *inputs, output, logsumexp, is_causal, scale
    )
    if key.size(1) != query.size(1):
        rest = [each.reshape([*key.shape[:2], -1, *each.shape[2:]]).sum(2) for each in rest]
    return of_query, *rest


def _batch_norm(
    input: Tensor, weight: Any, bias: Any, mean: Tensor, variance: Tensor, *options: Any
) -> Any:
    running = mean.clone(), variance.clone()
    return *call("_native_batch_norm_legit", input, weight, bias, *running, *options), *running


def _batch_norm_backward(
    grad: Tensor,
    input: Tensor,
    weight: Tensor | None,
    running_mean: Tensor,
    running_var: Tensor,
    mean: Tensor,
    rstd: Tensor,
    train: bool,
    eps: float,
    _wanted: list[bool],
) -> Any:
    wide = keyrail.float64 if input.dtype == keyrail.float64 else keyrail.float32
    if train:
        statistics = mean.to(wide), rstd.to(wide).pow(-2)
        factors = None if weight is None else weight.to(wide)
        results = call(
            "_batch_norm_backward", grad.to(wide), input.to(wide), factors, *statistics, 0.0
        )
    else:
        along, others = [-1] + [1] * (input.ndim - 2), [0, *range(2, input.ndim)]
        scale = (running_var.to(wide) + eps).rsqrt()
        results = (
            grad * (scale if weight is None else scale * weight).reshape(along),
            (grad * (input - running_mean.to(wide).reshape(along))).sum(others) * scale,
            grad.to(wide).sum(others),
        )
    narrow = input if weight is None else weight
    return results[0].to(input.dtype), *(each.to(narrow.dtype) for each in results[1:])


def _gelu_backward(grad: Tensor, input: Tensor, *, approximate: str = "none") -> Any:
    return call("_gradient_of_gelu.self", input, approximate, grad, input.shape)


def _threshold_backward(grad: Tensor, input: Tensor, threshold: float) -> Tensor:
    return keyrail.where(input <= threshold, 0, grad)


# A graph never writes to a tensor, so a view may be a copy. Then no operator depends on strides,
# and each backend lays its results out as it likes.
_ADAPTED: dict[str, Function] = {
    **dict.fromkeys(["alias", "detach"], _same),
    **dict.fromkeys(["view", "_unsafe_view"], keyrail.ops.find("reshape")),
    "_conj": keyrail.ops.find("conj"),
    "_native_batch_norm_legit_functional": _batch_norm,
    "_scaled_dot_product_flash_attention_for_cpu": _attention,
    "_scaled_dot_product_flash_attention_for_cpu_backward": _attention_backward,
    "gelu_backward": _gelu_backward,
    "lift_fresh_copy": keyrail.ops.find("clone"),
    "native_batch_norm_backward": _batch_norm_backward,
    "new_empty_strided": lambda like, size, _stride, **how: keyrail.new_zeros(like, size, **how),
    "sym_numel": lambda tensor: tensor.numel(),
    "sym_size.int": lambda tensor, dim: tensor.size(dim),
    "threshold_backward": _threshold_backward,
    "view_as_complex": keyrail.ops.find("_from_parts"),
}
_OWN_NAMES = frozenset([*keyrail.ops.names(), "_local_scalar_dense"])


def _name_of(op: Any) -> str:
    return str(op.name()).removeprefix("aten::")


def in_keyrail(op: Any) -> Function | None:
    name = _name_of(op)
    return _ADAPTED.get(name) or (keyrail.ops.find(name) if name in _OWN_NAMES else None)


def in_pytorch(op: Any, device: str) -> Function:
    name = _name_of(op)

    def run_in_pytorch(*args: Any, **kwargs: Any) -> Any:
        if not left_to_pytorch[name]:
            warnings.warn(f"keyrail lacks {name}, which runs in PyTorch", stacklevel=1)
        left_to_pytorch[name] += 1
        args, kwargs = tree_map(to_torch, (args, kwargs))
        return tree_map(functools.partial(to_keyrail, device=device), op(*args, **kwargs))

    return run_in_pytorch


@functools.cache
def decompositions() -> dict[Any, Function]:
    """PyTorch's own, for the operators that Keyrail lacks."""
    return {op: rule for op, rule in core_aten_decompositions().items() if not in_keyrail(op)}
