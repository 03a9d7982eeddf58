#!/usr/bin/env python3
"""`keyrail-bench memory` in PyTorch. Usage: torch_memory.py WORKLOAD"""

import sys
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor
from torch_steps import WORKLOADS


def peak_resident_mib() -> float:
    words = Path("/proc/self/status").read_text().split()
    return int(words[words.index("VmHWM:") + 1]) / 1024


def train(params: list[Tensor], loss: Callable[[], Tensor], steps: int) -> None:
    optimizer = torch.optim.Adam(params, lr=1e-4, fused=True)
    for _ in range(steps):
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()


def main() -> None:
    # Start-up ends with one step on one number, which imports whatever is imported on first use.
    number = torch.ones(1, requires_grad=True)
    train([number], number.sum, steps=1)
    at_start = peak_resident_mib()
    train(*WORKLOADS[sys.argv[1]](), steps=10)
    print(f"{peak_resident_mib() - at_start:.1f}")


if __name__ == "__main__":
    main()
