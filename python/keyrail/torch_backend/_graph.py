"""One of PyTorch's graphs as two: calls of Keyrail by name, then the views that are its outputs."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import fx

import keyrail
from keyrail.torch_backend._crossing import redeem, stand_in, to_keyrail, to_torch
from keyrail.torch_backend._operators import in_keyrail, in_pytorch

aten = torch.ops.aten

_SEE_STORAGE = {aten.as_strided.default, aten.as_strided_scatter.default}
_PYTORCH_ONLY = {"layout", "memory_format", "non_blocking", "pin_memory"}


@dataclass
class Saved:
    """What a forward graph and its backward graph agree on."""

    first_output: int | None = None  # those before it go to the user
    on_device: set[str] = field(default_factory=set)


def _is_operator(node: fx.Node) -> bool:
    return isinstance(node.target, torch._ops.OpOverload)


def _is_view(node: fx.Node) -> bool:
    if node.target is operator.getitem:
        return _is_view(node.args[0])
    return _is_operator(node) and node.target.is_view


def _root_of(node: fx.Node) -> fx.Node:
    return _root_of(node.args[0]) if _is_view(node) else node


def _is_tensor(value: Any) -> bool:
    return isinstance(value, fx.Node) and isinstance(value.meta.get("val"), torch.Tensor)


def _promotes_to_default(node: fx.Node) -> bool:
    """Whether it maps whole numbers to floating ones, as a division does."""
    dtypes = [each.meta["val"].dtype for each in node.all_input_nodes if _is_tensor(each)]
    return (
        torch.Tag.pointwise in node.target.tags
        and _is_tensor(node)
        and node.meta["val"].is_floating_point()
        and not any(dtype.is_floating_point or dtype.is_complex for dtype in dtypes)
    )


def _memory_order(traced: torch.Tensor) -> list[int]:
    """From the outermost dimension. Hints stand for symbols, since comparing those adds guards."""
    strides = [each if isinstance(each, int) else each.node.hint for each in traced.stride()]
    if None in strides:
        return list(range(traced.ndim))
    return sorted(range(traced.ndim), key=lambda dim: -strides[dim])


def _laid_out(tensor: keyrail.Tensor, order: list[int]) -> keyrail.Tensor:
    """Dense in that order, as PyTorch's own result would be."""
    return tensor.permute(order).contiguous().permute([order.index(d) for d in range(len(order))])


def _at_start_of_storage(tensor: keyrail.Tensor, order: list[int]) -> keyrail.Tensor:
    return _laid_out(tensor, order).clone()


def _converted(value: Any) -> Any:
    return (
        getattr(keyrail, str(value).removeprefix("torch."), value)
        if isinstance(value, torch.dtype)
        else value
    )


class _Translation:
    """Builds both graphs. `views` takes the inputs and then the outputs of `body`."""

    def __init__(
        self, module: fx.GraphModule, device: str, saved: Saved, first_saved: int | None
    ) -> None:
        self.device = device
        self.body, self.views = fx.Graph(), fx.Graph()
        self.exports: list[Callable[[Any], Any]] = []
        self._in_body: dict[fx.Node, Any] = {}
        self._in_views: dict[fx.Node, Any] = {}
        self._outputs: list[Any] = []
        nodes = list(module.graph.nodes)
        given = [node for node in nodes if node.op == "placeholder"]
        constants = [node for node in nodes if node.op == "get_attr"]
        self.constants = [operator.attrgetter(node.target)(module) for node in constants]
        self.imports = [
            redeem if node.name in saved.on_device else None for node in given + constants
        ]
        for node in given + constants:
            self._in_body[node] = self.body.placeholder(node.name)
            self._in_views[node] = self.views.placeholder(node.name)
        self._last_input = self._in_views[(given + constants)[-1]] if given + constants else None
        for node in nodes:
            if node.op == "call_function":
                self._in_body[node] = self._translate(node)

        results, outputs = [], nodes[-1].args[0]
        shared = set(given)
        if device == "cpu":  # what is saved of an output must have that output's version
            shared |= {_root_of(n) for n in outputs[:first_saved] if isinstance(n, fx.Node)}
        for position, node in enumerate(outputs):
            if not isinstance(node, fx.Node):
                results.append(node)
            elif first_saved is None or position < first_saved or _root_of(node) in shared:
                results.append(self._in_pytorch(node))
            elif device != "cpu" and _is_tensor(node):
                saved.on_device.add(node.name)
                results.append(self._exported(self._in_body[node], stand_in))
            else:
                results.append(self._exported(self._in_body[node], to_torch))
        self.body.output(self._outputs)
        self.views.output(results)

    def _translate(self, node: fx.Node) -> fx.Node:
        args, kwargs = fx.map_arg((node.args, node.kwargs), self._in_body.__getitem__)
        if not isinstance(node.target, torch._ops.OperatorBase):  # arithmetic on sizes, or getitem
            return self.body.call_function(node.target, args, kwargs)
        function = in_keyrail(node.target)
        if function is None:
            return self.body.call_function(in_pytorch(node.target, self.device), args, kwargs)
        if node.target in _SEE_STORAGE:
            args = self._with_traced_storage(node, args)
        kwargs = {name: value for name, value in kwargs.items() if name not in _PYTORCH_ONLY}
        names = {each.name for each in node.target._schema.arguments}
        if "device" in names:
            kwargs["device"] = self.device
        # The two libraries' default dtypes may differ.
        if {"device", "dtype"} <= names:
            kwargs["dtype"] = node.meta["val"].dtype
        elif _promotes_to_default(node):
            dtype = _converted(node.meta["val"].dtype)
            args = tuple(
                self.body.call_method("to", (ours, dtype)) if _is_tensor(theirs) else ours
                for ours, theirs in zip(args, node.args, strict=True)
            )
        args, kwargs = fx.node.map_aggregate((args, kwargs), _converted)
        return self.body.call_function(function, args, kwargs)

    def _with_traced_storage(self, node: fx.Node, args: tuple[Any, ...]) -> tuple[Any, ...]:
        source = node.args[0]
        root = _root_of(source) if node.target is aten.as_strided.default else source
        traced = root.meta["val"]
        if (
            traced.storage_offset() != 0
            or not traced.permute(_memory_order(traced)).is_contiguous()
        ):
            raise NotImplementedError(f"keyrail: {node.target} needs a dense tensor to look into")
        whole = self.body.call_function(
            _at_start_of_storage, (self._in_body[root], _memory_order(traced))
        )
        *middle, offset = [*args[1:], None][: len(node.target._schema.arguments) - 1]
        return (
            whole,
            *middle,
            int(source.meta["val"].storage_offset()) if offset is None else offset,
        )

    def _in_pytorch(self, node: fx.Node) -> Any:
        """A view must share its base's storage and version in PyTorch, so it is made there."""
        if node not in self._in_views:
            if _is_view(node):
                self._in_views[node] = self.views.node_copy(node, self._in_pytorch)
            else:
                value, traced = self._in_body[node], node.meta.get("val")
                if isinstance(traced, torch.Tensor):
                    value = self.body.call_function(_laid_out, (value, _memory_order(traced)))
                self._in_views[node] = self._exported(value, to_torch)
        return self._in_views[node]

    def _exported(self, value: fx.Node, export: Callable[[Any], Any]) -> fx.Node:
        self._outputs.append(value)
        self.exports.append(export)
        with self.views.inserting_after(self._last_input):
            self._last_input = self.views.placeholder(f"result_{len(self._outputs)}")
        return self._last_input


class CompiledGraph:
    def __init__(
        self, module: fx.GraphModule, device: str, saved: Saved, is_backward: bool
    ) -> None:
        first_saved = None if is_backward else saved.first_output
        parts = _Translation(module, device, saved, first_saved)
        self._boxed_call = True  # it takes a list; on the instance, so that wrappers copy it
        self._device = device
        self._constants, self._imports, self._exports = (
            parts.constants,
            parts.imports,
            parts.exports,
        )
        self._body = keyrail.capture(fx.GraphModule({}, parts.body).forward)
        self._views = fx.GraphModule({}, parts.views).forward
        self._is_random = any(
            _is_operator(node) and torch.Tag.nondeterministic_seeded in node.target.tags
            for node in module.graph.nodes
        )

    def __call__(self, given: list[Any]) -> Any:
        inputs = [*given, *self._constants]
        given.clear()
        if self._is_random:  # so that torch.manual_seed repeats a run
            keyrail.manual_seed(int(torch.randint(1 << 62, ())))
        results = self._body(
            *[
                to_keyrail(value, self._device) if special is None else special(value)
                for value, special in zip(inputs, self._imports, strict=True)
            ]
        )
        exported = [export(value) for export, value in zip(self._exports, results, strict=True)]
        return self._views(*inputs, *exported)
