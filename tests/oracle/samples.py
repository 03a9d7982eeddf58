"""Records the ATen calls that PyTorch's own OpInfo test samples make, per operator."""

import contextlib
import random
import warnings
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

MAX_ELEMENTS = 50_000
SAMPLES_PER_OPINFO = 60
DTYPES = {
    torch.float32,
    torch.float64,
    torch.float16,
    torch.bfloat16,
    torch.complex64,
    torch.complex128,
    torch.int64,
    torch.int32,
    torch.int16,
    torch.int8,
    torch.uint8,
    torch.bool,
}


@dataclass
class Call:
    args: tuple[Any, ...]
    kwargs: dict[str, Any]


def whole_storage(tensor: torch.Tensor) -> torch.Tensor:
    """A flat copy of all the memory that the tensor views."""
    return torch.empty(0, dtype=tensor.dtype).set_(tensor.untyped_storage().clone())


def strided_copy(tensor: torch.Tensor) -> torch.Tensor:
    tensor = tensor.detach().resolve_conj().resolve_neg()
    return (
        whole_storage(tensor)
        .as_strided(tensor.shape, tensor.stride(), tensor.storage_offset())
        .detach()
    )


def is_ordinary(value: Any) -> bool:
    if isinstance(value, torch.Tensor):
        return (
            type(value) is torch.Tensor
            and value.layout == torch.strided
            and value.device.type == "cpu"
            and value.dtype in DTYPES
            and not value.is_nested
            and value.numel() <= MAX_ELEMENTS
            and value.untyped_storage().nbytes() <= 16 * MAX_ELEMENTS
            and not value._is_zerotensor()
        )
    if isinstance(value, torch.dtype):
        return value in DTYPES
    return (
        value == torch.strided
        if isinstance(value, torch.layout)
        else not isinstance(value, torch.Generator)
    )


class Recorder(TorchDispatchMode):
    """Keeps each call of a wanted operator, and follows composite operators into their parts."""

    def __init__(self, wanted: set[str]) -> None:
        super().__init__()
        self.wanted = wanted
        self.source = ""
        self.calls: dict[str, dict[str, list[Call]]] = defaultdict(lambda: defaultdict(list))

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        name = func.name().removeprefix("aten::")
        if name in self.wanted and all(map(is_ordinary, tree_leaves((args, kwargs)))):
            call = Call(*tree_map_only(torch.Tensor, strided_copy, (args, kwargs)))
            self.calls[name][self.source].append(call)
        if torch._C._dispatch_has_kernel_for_dispatch_key(func.name(), "CompositeImplicitAutograd"):
            with self:
                return func._op_dk(torch._C.DispatchKey.CompositeImplicitAutograd, *args, **kwargs)
        return func(*args, **kwargs)


def attempt(recorder: Recorder, info: Any, sample: Any, backward: bool = False) -> None:
    # Inference mode shows composite operators under their own names;
    # backward shows the *_backward ones.
    with contextlib.suppress(Exception), torch.inference_mode(not backward), recorder:
        result = info.op(sample.input, *sample.args, **sample.kwargs)
        for output in tree_leaves(result) if backward else ():
            output.backward(torch.randn_like(output), retain_graph=True)


def record(wanted: set[str], dtype: torch.dtype, seed: int, limit: int) -> dict[str, list[Call]]:
    """Up to `limit` calls per operator, drawn evenly from the OpInfo entries that reach it."""
    from torch.testing._internal.common_methods_invocations import op_db

    warnings.simplefilter("ignore")
    rng = random.Random(seed)
    recorder = Recorder(wanted)
    for info in op_db:
        if dtype not in info.supported_dtypes("cpu") or (
            "empty_" in info.name and info.name != "empty_strided"
        ):
            continue
        recorder.source = info.full_name
        for backward in (
            (False, True) if info.supports_autograd and dtype.is_floating_point else (False,)
        ):
            torch.manual_seed(seed)
            samples = list(info.sample_inputs("cpu", dtype, requires_grad=backward, set_seed=False))
            for sample in rng.sample(
                samples, min(len(samples), SAMPLES_PER_OPINFO // (1 + 5 * backward))
            ):
                attempt(recorder, info, sample, backward)
                with contextlib.suppress(Exception):
                    attempt(recorder, info, sample.noncontiguous(), backward)
        if info.error_inputs_func and dtype == torch.float32:
            recorder.source += " errors"
            with contextlib.suppress(Exception):
                for bad in info.error_inputs("cpu"):
                    attempt(recorder, info, bad.sample_input)

    chosen = {}
    for name, by_source in recorder.calls.items():
        ranked = [
            (rank, rng.random(), call)
            for calls in by_source.values()
            for rank, call in enumerate(rng.sample(calls, len(calls)))
        ]
        chosen[name] = [call for *_, call in sorted(ranked, key=lambda row: row[:2])[:limit]]
    return chosen
