#!/usr/bin/env python3
"""Measures memory in training beside PyTorch, and a three-line program's cost beside libtorch.

Each figure is the best of several runs. Needs ./install, a finished build and GNU time.
"""

import argparse
import json
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from compare import HERE, PEERS, Command

TORCH = PEERS / "torch"


def seconds(command: Command, runs: int) -> float:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        subprocess.run(command, check=True)
        times.append(time.perf_counter() - start)
    return min(times)


def printed_number(command: Command) -> float:
    return min(float(subprocess.check_output(command)) for _ in range(3))


def program_costs(compiler: Command) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "program"
        peak_kib: Command = ["/usr/bin/time", "-o", "/dev/stdout", "-f", "%M", program]
        return {
            "compile, s": seconds([*compiler, "-O2", "-o", program], runs=2),
            "run, ms": 1e3 * seconds([program], runs=20),
            "peak memory, MiB": printed_number(peak_kib) / 1024,
        }


def keyrail_compiler(build: Path) -> Command:
    """The compiler and include folders that the build uses for the same file."""
    entries = json.loads((build / "compile_commands.json").read_text())
    entry = next(entry for entry in entries if entry["file"].endswith("/three_lines.cpp"))
    compiler, *flags = shlex.split(entry["command"])
    includes = [flag for flag in flags if flag.startswith("-I")]
    return [compiler, "-std=c++23", entry["file"], *includes, *linking(build / "lib", "keyrail")]


def libtorch_compiler() -> Command:
    return [
        TORCH / "bin/x86_64-conda-linux-gnu-g++",
        "-std=c++20",
        HERE / "libtorch_three_lines.cpp",
        f"-I{TORCH}/include",
        f"-I{TORCH}/include/torch/csrc/api/include",
        *linking(TORCH / "lib", "torch", "torch_cpu", "c10"),
    ]


def linking(folder: Path, *libraries: str) -> list[str]:
    return [f"-L{folder}", f"-Wl,-rpath,{folder}", *(f"-l{library}" for library in libraries)]


def report(what: str, ours: float, theirs: float, needed_ratio: float) -> bool:
    passed = ours * needed_ratio < theirs
    verdict = "" if passed else f"  short of {needed_ratio}x"
    print(f"{what:32}{ours:10.2f}{theirs:10.2f}{theirs / ours:8.2f}x{verdict}", flush=True)
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    build = parser.parse_args().build.resolve()

    print(f"{'':32}{'Keyrail':>10}{'peer':>10}")
    results = []
    for name in ("cnn", "gpt"):
        growth = printed_number([build / "bin/keyrail-bench", "memory", name])
        torch_growth = printed_number([TORCH / "bin/python", HERE / "torch_memory.py", name])
        results.append(report(f"{name}: growth of peak, MiB", growth, torch_growth, 1))
    ours, theirs = program_costs(keyrail_compiler(build)), program_costs(libtorch_compiler())
    results += [report(f"three lines: {cost}", ours[cost], theirs[cost], 5) for cost in ours]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
