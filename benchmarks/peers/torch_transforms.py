#!/usr/bin/env python3
"""The work of `keyrail-bench transforms` in torch.func."""

import torch
from timing import print_milliseconds
from torch import Tensor, func, nn

Weights = dict[str, Tensor]


def weights_of(net: nn.Module) -> Weights:
    return {name: weight.detach() for name, weight in net.named_parameters()}


def time_per_example() -> None:
    net = nn.Sequential(
        nn.Linear(784, 256), nn.ReLU(), nn.Linear(256, 128), nn.ReLU(), nn.Linear(128, 10)
    )

    def loss(weights: Weights, x: Tensor, label: Tensor) -> Tensor:
        return nn.functional.cross_entropy(func.functional_call(net, weights, x), label)

    gradients = func.vmap(func.grad(loss), (None, 0, 0))
    arguments = weights_of(net), torch.randn(64, 784), torch.randint(10, (64,))
    print_milliseconds("per_example", "torch.func", lambda: gradients(*arguments))


def time_hessian() -> None:
    net = nn.Sequential(nn.Linear(8, 32), nn.Tanh(), nn.Linear(32, 21), nn.Tanh(), nn.Linear(21, 1))
    x, y, weights = torch.randn(32, 8), torch.randn(32, 1), weights_of(net)
    hessian = func.hessian(lambda w: (func.functional_call(net, w, x) - y).square().mean())
    print_milliseconds("hessian", "torch.func", lambda: hessian(weights))


if __name__ == "__main__":
    time_per_example()
    time_hessian()
