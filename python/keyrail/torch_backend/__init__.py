"""`torch.compile(model, backend="keyrail")`: PyTorch's graphs, run under Keyrail's capture.

The package's entry point loads this module, and nothing else in Keyrail imports PyTorch.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from torch import fx
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.partitioners import default_partition

import keyrail
from keyrail.torch_backend._graph import CompiledGraph, Saved
from keyrail.torch_backend._operators import decompositions
from keyrail.torch_backend._operators import left_to_pytorch as left_to_pytorch


def backend(
    module: fx.GraphModule, example_inputs: Sequence[Any], options: Mapping[str, Any] | None = None
) -> Callable[..., Any]:
    """The one option is "device". Without it the graphs run on the configured device."""
    settings = dict(options or {})
    device = str(keyrail.Device(str(settings.pop("device", keyrail.get_default_device()))))
    if settings:
        raise ValueError(f"keyrail: unknown option {min(settings)!r}; the only one is 'device'")
    saved = Saved()

    def partition(joint: fx.GraphModule, inputs: Any, **details: Any) -> Any:
        saved.first_output = details["num_fwd_outputs"]
        return default_partition(joint, inputs, **details)

    def compile_graph(graph: fx.GraphModule, _inputs: Sequence[Any]) -> CompiledGraph:
        return CompiledGraph(graph, device, saved, is_backward=False)

    def compile_backward(graph: fx.GraphModule, _inputs: Sequence[Any]) -> CompiledGraph:
        return CompiledGraph(graph, device, saved, is_backward=True)

    return aot_autograd(
        fw_compiler=compile_graph,
        bw_compiler=compile_backward,
        partition_fn=partition,
        decompositions=decompositions(),
    )(module, example_inputs)
