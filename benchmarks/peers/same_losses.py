#!/usr/bin/env python3
"""Shows that from the same weights and data, each workload's loss follows PyTorch's for ten steps.

Run it from the project's root with the Python that ./install made, which has torch and safetensors.
"""

import argparse
import inspect
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor
from torch_steps import WORKLOADS

STEPS = 10
# Ten small steps move some losses very little, so a gap is also held against that movement.
LARGEST_SHARE_OF_LOSS = 1e-4
LARGEST_SHARE_OF_MOVEMENT = 1e-2


def save_start(params: list[Tensor], loss: Callable[[], Tensor], path: Path) -> None:
    """Parameters by position, and the tensors that the loss closes over by name."""
    tensors = {str(position): param for position, param in enumerate(params)}
    for name, value in inspect.getclosurevars(loss).nonlocals.items():
        if isinstance(value, Tensor) and not any(value is param for param in params):
            tensors[name] = value
    save_file({name: tensor.detach().contiguous() for name, tensor in tensors.items()}, path)


def torch_losses(params: list[Tensor], loss: Callable[[], Tensor]) -> list[float]:
    optimizer = torch.optim.Adam(params, lr=1e-4, fused=True)
    losses = []
    for _ in range(STEPS):
        optimizer.zero_grad()
        value = loss()
        value.backward()
        optimizer.step()
        losses.append(value.item())
    return losses


def follows(name: str, bench: str) -> bool:
    torch.manual_seed(0)
    params, loss = WORKLOADS[name]()
    with tempfile.TemporaryDirectory() as folder:
        start = Path(folder) / "start.safetensors"
        save_start(params, loss, start)
        command = [bench, "losses", name, str(start), "--steps", str(STEPS)]
        ours = [float(line) for line in subprocess.check_output(command, text=True).split()]
    theirs = torch_losses(params, loss)

    gaps = [abs(a - b) for a, b in zip(ours, theirs, strict=True)]
    movement = abs(theirs[-1] - theirs[0])
    allowed = min(LARGEST_SHARE_OF_LOSS * theirs[0], LARGEST_SHARE_OF_MOVEMENT * movement)
    close = all(gap <= allowed for gap in gaps)
    print(
        f"{name:6} PyTorch {theirs[0]:.6f} to {theirs[-1]:.6f}, "
        f"Keyrail {ours[0]:.6f} to {ours[-1]:.6f}, "
        f"largest gap {max(gaps):.1e} of {allowed:.1e} allowed{'' if close else ': TOO FAR'}"
    )
    return close


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=list(WORKLOADS))
    parser.add_argument("--bench", default="build/bin/keyrail-bench")
    options = parser.parse_args()
    results = [follows(name, options.bench) for name in options.workloads]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
