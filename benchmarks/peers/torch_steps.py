#!/usr/bin/env python3
"""The six reference workloads in PyTorch: milliseconds per training step, float32.

A step is forward, backward and the optimizer's update. Prints one JSON line per workload.
Usage: torch_steps.py [--compile] [--device cpu|cuda] [WORKLOAD ...]
"""

import argparse
import json
import statistics
import time
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

Workload = tuple[list[Tensor], Callable[[], Tensor]]  # parameters, loss


def pinn() -> Workload:
    """u'' = -sin(x) on a 1-32-32-32-1 tanh net, 64 points: third-order autograd, tiny tensors."""
    layers = nn.ModuleList(
        [nn.Linear(1, 32), nn.Linear(32, 32), nn.Linear(32, 32), nn.Linear(32, 1)]
    )
    *hidden, last = [(layer.weight, layer.bias) for layer in layers]
    x = torch.rand(64, 1, requires_grad=True)

    def loss() -> Tensor:
        h = x
        for layer in hidden:
            h = F.linear(h, *layer).tanh()
        (du,) = torch.autograd.grad(F.linear(h, *last).sum(), x, create_graph=True)
        (ddu,) = torch.autograd.grad(du.sum(), x, create_graph=True)
        return (ddu + x.sin()).square().mean()

    return list(layers.parameters()), loss


def lstm() -> Workload:
    """A recurrent cell written from primitive ops: 32 steps, batch 16, input 32, hidden 64."""
    from_x, from_h = nn.Linear(32, 256), nn.Linear(64, 256)
    xs = torch.randn(32, 16, 32)

    def loss() -> Tensor:
        h = c = xs.new_zeros(16, 64)
        for x in xs.unbind(0):
            i, f, g, o = (from_x(x) + from_h(h)).chunk(4, 1)
            c = f.sigmoid() * c + i.sigmoid() * g.tanh()
            h = o.sigmoid() * c.tanh()
        return h.square().mean()

    return [*from_x.parameters(), *from_h.parameters()], loss


def classifier(net: nn.Module, x: Tensor) -> Workload:
    y = torch.randint(10, (len(x),))
    return list(net.parameters()), lambda: F.cross_entropy(net(x), y)


def mlp() -> Workload:
    """784-256-128-10 with ReLU, batch 64."""
    net = nn.Sequential(
        nn.Linear(784, 256), nn.ReLU(), nn.Linear(256, 128), nn.ReLU(), nn.Linear(128, 10)
    )
    return classifier(net, torch.randn(64, 784))


def cnn() -> Workload:
    """Two blocks of 3x3 convolution, batch norm, ReLU and max pooling, batch 64 of 1x28x28."""

    def block(inputs: int, outputs: int) -> list[nn.Module]:
        return [
            nn.Conv2d(inputs, outputs, 3, padding=1),
            nn.BatchNorm2d(outputs),
            nn.ReLU(),
            nn.MaxPool2d(2),
        ]

    net = nn.Sequential(*block(1, 32), *block(32, 64), nn.Flatten(), nn.Linear(64 * 7 * 7, 10))
    net = net.to(memory_format=torch.channels_last)  # PyTorch's fastest layout
    return classifier(net, torch.randn(64, 1, 28, 28))


class Block(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.norm1, self.norm2 = nn.LayerNorm(width), nn.LayerNorm(width)
        self.qkv, self.out = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.up, self.down = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)

    def forward(self, x: Tensor) -> Tensor:
        batch, length, width = x.shape
        q, k, v = (
            self.qkv(self.norm1(x)).view(batch, length, 3, self.heads, -1).permute(2, 0, 3, 1, 4)
        )
        mixed = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.out(mixed.transpose(1, 2).reshape(batch, length, width))
        return x + self.down(F.gelu(self.up(self.norm2(x))))


def gpt() -> Workload:
    """A byte-level decoder: 4 layers, width 128, 4 heads, batch 8 of 128 tokens."""
    embed, positions = nn.Embedding(256, 128), nn.Parameter(torch.zeros(128, 128))
    net = nn.Sequential(*(Block(128, 4) for _ in range(4)), nn.LayerNorm(128), nn.Linear(128, 256))
    tokens, targets = torch.randint(256, (8, 128)), torch.randint(256, (8 * 128,))
    return (
        [positions, *embed.parameters(), *net.parameters()],
        lambda: F.cross_entropy(net(embed(tokens) + positions).view(-1, 256), targets),
    )


def curve() -> Workload:
    """Fitting a damped sine to 2^20 samples: elementwise work and reductions, no matrix product."""
    t, y = torch.rand(1 << 20) * 10, torch.randn(1 << 20)
    scale, decay, rate, phase = params = [torch.rand((), requires_grad=True) for _ in range(4)]
    return (
        params,
        lambda: (scale * (-decay * t).exp() * (rate * t + phase).sin() - y).square().mean(),
    )


WORKLOADS = {make.__name__: make for make in (pinn, lstm, mlp, cnn, gpt, curve)}


def measure(name: str, compiled: bool, device: str) -> dict[str, object]:
    torch.manual_seed(0)
    params, loss = WORKLOADS[name]()
    with FlopCounterMode(display=False) as flops:
        loss().backward()
    optimizer = torch.optim.Adam(params, lr=1e-4, fused=True)  # PyTorch's fastest Adam
    if compiled:
        loss = torch.compile(loss, mode="reduce-overhead" if device == "cuda" else None)

    def seconds(steps: int) -> float:
        start = time.perf_counter()
        for _ in range(steps):
            optimizer.zero_grad()
            loss().backward()
            optimizer.step()
        if device == "cuda":
            torch.cuda.synchronize()
        return (time.perf_counter() - start) / steps

    first = seconds(1)
    steps = max(2, int(0.25 / seconds(5)))
    return {
        "workload": name,
        "peer": "torch.compile" if compiled else "torch",
        "device": device,
        "ms": round(1e3 * statistics.median(seconds(steps) for _ in range(7)), 4),
        "first_step_s": round(first, 3),
        "matrix_gflop": round(flops.get_total_flops() / 1e9, 4),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=list(WORKLOADS))
    parser.add_argument("--compile", action="store_true")
    parser.add_argument("--device", default="cpu")
    args = parser.parse_args()
    if args.device != "cpu":
        torch.set_default_device(args.device)
    for name in args.workloads:
        if not (args.compile and name == "pinn"):  # torch.compile refuses double backward
            print(json.dumps(measure(name, args.compile, args.device)), flush=True)


if __name__ == "__main__":
    main()
