#!/usr/bin/env python3
"""Times each operator beside PyTorch, and lists the worst ratios first.

Each is run forward and backward, on a small and a large input, in three layouts. A ratio is
Keyrail's time over PyTorch's, each the best of several alternating rounds. Run it with an
interpreter that has both modules.
"""

import argparse
import fnmatch
import importlib
import itertools
import os
import statistics
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch  # first, since it may need a newer C++ library than the system's

# isort: split
import keyrail
from compare import PEER_ENVIRONMENT
from operator_cases import Inputs

CASES = {
    name: case
    for file in sorted(Path(__file__).parent.glob("*_cases.py"))
    for name, case in importlib.import_module(file.stem).CASES.items()
}

ROUND_SECONDS = 0.002
# Below this a call does no work that grows with its input, as with a view.
FREE_SECONDS = 20e-6

Job = Callable[[], object]
Clock = Callable[[], float]


@dataclass
class Row:
    operator: str
    size: str
    layout: str
    direction: str
    ours: float
    theirs: float

    @property
    def ratio(self) -> float:
        return self.ours / self.theirs


def convert(value: Any, change: Callable[[Any], Any]) -> Any:
    if isinstance(value, dict):
        return {key: convert(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [convert(item, change) for item in value]
    return change(value)


def flatten(value: Any) -> list[Any]:
    leaves: list[Any] = []
    convert(value, leaves.append)
    return leaves


def to_keyrail(value: Any) -> Any:
    if isinstance(value, torch.dtype):
        return getattr(keyrail, str(value).removeprefix("torch."))
    if not isinstance(value, torch.Tensor):
        return value
    shared = keyrail.from_dlpack(value.detach())
    own = keyrail.empty_strided(value.shape, value.stride(), dtype=shared.dtype).copy_(shared)
    return own.requires_grad_(value.requires_grad)


def in_torch(name: str, args: list[Any], kwargs: dict[str, Any]) -> Job:
    """Through the function that users call if it takes the arguments: torch.ops is slower."""
    base, _, overload = name.partition(".")
    for module in (
        torch,
        torch._C._nn,
        torch._C._linalg,
        torch._C._fft,
        torch._C._special,
        torch.Tensor,
    ):
        try:
            job = partial(getattr(module, base), *args, **kwargs)
            job()
        except (AttributeError, TypeError):
            continue
        return job
    return partial(getattr(getattr(torch.ops.aten, base), overload or "default"), *args, **kwargs)


def jobs(title: str, inputs: Inputs, backward: bool) -> tuple[Job, Job] | None:
    """Keyrail's and PyTorch's, or None if there is nothing to differentiate."""
    name = title.partition(":")[0]
    args = list(CASES[title](inputs))
    kwargs = args.pop() if isinstance(args[-1], dict) else {}
    variables = inputs.variables if backward else []
    if backward and (not variables or name.partition(".")[0].endswith("_")):
        return None
    for variable in variables:
        variable.requires_grad_()
    theirs = in_torch(name, args, kwargs)
    our_args, our_kwargs = convert([args, kwargs], to_keyrail)
    ours: Job = partial(keyrail.ops.find(name), *our_args, **our_kwargs)
    if not backward:
        return ours, theirs

    def needs_grad(value: Any) -> bool:
        return getattr(value, "requires_grad", False)

    pairs = zip(flatten(ours()), flatten(theirs()), strict=True)
    live = [(our, their) for our, their in pairs if needs_grad(their) and needs_grad(our)]
    if not live:
        return None
    seeds = [torch.randn_like(their) for _, their in live]
    our_pass = partial(
        keyrail.autograd.grad,
        [our for our, _ in live],
        list(filter(needs_grad, flatten([our_args, our_kwargs]))),
        [
            keyrail.empty_like(our).copy_(to_keyrail(seed))
            for (our, _), seed in zip(live, seeds, strict=True)
        ],
    )
    their_pass = partial(torch.autograd.grad, [their for _, their in live], variables, seeds)
    ours = partial(our_pass, retain_graph=True, allow_unused=True)
    theirs = partial(their_pass, retain_graph=True, allow_unused=True)
    try:
        theirs()
    except RuntimeError:  # PyTorch has no derivative
        return None
    return ours, theirs


def seconds_per_call(job: Job, calls: int, clock: Clock) -> float:
    job()  # the other side has had the caches
    start = clock()
    for _ in range(calls):
        job()
    return (clock() - start) / calls


def best_times(pair: tuple[Job, Job], rounds: int, clock: Clock) -> list[float]:
    once = [max(seconds_per_call(job, 1, clock), 1e-7) for job in pair]
    calls = [max(int(ROUND_SECONDS / seconds), 1) for seconds in once]
    times = [
        [seconds_per_call(job, count, clock) for job, count in zip(pair, calls, strict=True)]
        for _ in range(rounds)
    ]
    return [min(side) for side in zip(*times, strict=True)]


def measure(name: str, options: argparse.Namespace) -> Iterator[Row]:
    # One thread's CPU time is not disturbed by other programs.
    clock = time.process_time if options.threads == 1 else time.perf_counter
    for size, layout, direction in itertools.product(
        options.sizes, options.layouts, options.directions
    ):
        torch.manual_seed(0)
        inputs = Inputs(large=size == "large", layout=layout)
        pair = jobs(name, inputs, direction == "backward")
        if pair and (layout == "contiguous" or inputs.has_other_layout):
            yield Row(name, size, layout, direction, *best_times(pair, options.rounds, clock))


def report(rows: list[Row], shown: int) -> None:
    print(f"{'operator':40}{'size':7}{'layout':12}{'pass':9}{'keyrail':>12}{'torch':>12}  ratio")
    for row in sorted(rows, key=lambda row: -row.ratio)[:shown]:
        print(
            f"{row.operator:40}{row.size:7}{row.layout:12}{row.direction:9}"
            f"{row.ours * 1e6:9.1f} us{row.theirs * 1e6:9.1f} us{row.ratio:7.2f}"
        )
    large = [row for row in rows if row.size == "large"]
    groups = {
        "small": [row for row in rows if row.size == "small"],
        "large": large,
        "large, without views": [row for row in large if max(row.ours, row.theirs) > FREE_SECONDS],
    }
    for title, group in groups.items():
        if ratios := [row.ratio for row in group]:
            print(
                f"{title}: {1 / statistics.geometric_mean(ratios):.2f} times faster by geometric "
                f"mean of {len(ratios)}; the worst ratio is {max(ratios):.2f}"
            )


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="such as add.Tensor or 'conv*'")
    for flag, choices in (
        ("--sizes", ["small", "large"]),
        ("--layouts", ["contiguous", "transposed", "sliced"]),
        ("--directions", ["forward", "backward"]),
    ):
        parser.add_argument(flag, nargs="+", choices=choices, default=choices)
    parser.add_argument("--threads", type=int, help="for both; with 1, times are CPU times")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--show", type=int, default=40, help="how many rows to list")
    parser.add_argument("--worst", type=float, help="highest ratio allowed for exit status 0")
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    if any(os.environ.get(key) != value for key, value in PEER_ENVIRONMENT.items()):
        os.execve(sys.executable, [sys.executable, *sys.argv], PEER_ENVIRONMENT)
    warnings.simplefilter("ignore")
    if options.threads:
        torch.set_num_threads(options.threads)
        keyrail.set_num_threads(options.threads)
    names = [name for name in CASES if any(fnmatch.fnmatchcase(name, p) for p in options.patterns)]
    rows: list[Row] = []
    failed = not names
    for name in names:
        try:
            rows += measure(name, options)
        except (keyrail.Error, RuntimeError, TypeError, ValueError) as error:
            print(f"{name} failed: {error}", file=sys.stderr)
            failed = True
    report(rows, options.show)
    too_slow = options.worst is not None and any(row.ratio > options.worst for row in rows)
    return int(failed or too_slow)


if __name__ == "__main__":
    sys.exit(main())
