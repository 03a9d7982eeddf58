#!/usr/bin/env python3
"""Times keyrail-bench beside its peers, in alternating rounds, and prints how much faster it is.

calls: against libtorch. eager: against PyTorch eager. captured: against the fastest of PyTorch
eager, torch.compile and jax.jit on each workload. transforms: against torch.func.
captured-transforms: against jax.jit. Each side keeps its best round. Run ./install first.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
PEERS = Path(os.environ.get("KEYRAIL_PEERS", Path.home() / ".cache/keyrail-peers"))
# The peers at their best: no page faults from glibc's trimming, and the compiler that PyTorch was
# built with (under Debian's g++ 12, torch.compile ran `curve` ten times slower).
PEER_ENVIRONMENT = os.environ | {
    "MALLOC_MMAP_THRESHOLD_": str(1 << 30),
    "MALLOC_TRIM_THRESHOLD_": str(1 << 32),
    "CXX": str(PEERS / "torch/bin/x86_64-conda-linux-gnu-g++"),
}
Command = list[str | Path]
TORCH: Command = [PEERS / "torch/bin/python", HERE / "torch_steps.py"]
JAX: Command = [PEERS / "jax/bin/python", HERE / "jax_steps.py"]
MODES: dict[str, tuple[list[str], list[Command]]] = {
    "calls": (["calls"], [[PEERS / "libtorch_calls"]]),
    "eager": (["steps"], [TORCH]),
    "captured": (["steps", "--capture"], [TORCH, [*TORCH, "--compile"], JAX]),
    "transforms": (["transforms"], [[TORCH[0], HERE / "torch_transforms.py"]]),
    "captured-transforms": (["transforms", "--capture"], [[JAX[0], HERE / "jax_transforms.py"]]),
}

Best = dict[str, tuple[float, str]]  # workload -> time, who


def keep_best(best: Best, command: Command, environment: dict[str, str] | None = None) -> None:
    output = subprocess.run(
        command, env=environment, check=True, stdout=subprocess.PIPE, text=True
    ).stdout
    for row in map(json.loads, output.splitlines()):
        entry = (row.get("ms") or row["ns"], row.get("peer", "keyrail"))
        best[row["workload"]] = min(entry, best.get(row["workload"], entry))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mode", choices=MODES)
    parser.add_argument("workloads", nargs="*")
    parser.add_argument("--bench", default="build/bin/keyrail-bench")
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument(
        "--mean", type=float, default=0, help="geometric mean needed for exit status 0"
    )
    parser.add_argument(
        "--worst", type=float, default=0, help="lowest ratio needed for exit status 0"
    )
    options = parser.parse_args()

    arguments, peers = MODES[options.mode]
    ours: Best = {}
    theirs: Best = {}
    for _ in range(options.rounds):
        keep_best(ours, [options.bench, *arguments, "--json", *options.workloads])
        for peer in peers:
            keep_best(theirs, [*peer, *options.workloads], PEER_ENVIRONMENT)
    if missing := theirs.keys() - ours.keys():
        sys.exit(f"keyrail-bench did not report: {' '.join(sorted(missing))}")

    ratios = {name: time / ours[name][0] for name, (time, _) in theirs.items()}
    for name, (time, who) in theirs.items():
        print(f"{name:24}{ours[name][0]:10.4g}  {who:14}{time:10.4g}{ratios[name]:8.2f}x")
    mean, worst = statistics.geometric_mean(ratios.values()), min(ratios, key=ratios.__getitem__)
    print(f"{options.mode}: geometric mean {mean:.2f}x, worst {ratios[worst]:.2f}x ({worst})")
    return 0 if mean >= options.mean and ratios[worst] >= options.worst else 1


if __name__ == "__main__":
    sys.exit(main())
