"""Writes the extension module's type stubs into a folder: write_stubs.py FOLDER."""

import sys
from pathlib import Path

from keyrail import _native
from nanobind.stubgen import StubGen

# An operator's overloads may overlap, and its comparisons give tensors where Python's give bools.
HEADER = """# mypy: ignore-errors
import typing
from collections.abc import Sequence
"""
TYPES = "from keyrail._native import Device, DType, Generator, Tensor\n"


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(exist_ok=True)
    for name, module, header in [
        ("__init__", _native, HEADER),
        ("functions", _native.functions, HEADER + TYPES),
    ]:
        generator = StubGen(module, include_private=True)
        generator.put(module)
        (folder / f"{name}.pyi").write_text(header + generator.get())


if __name__ == "__main__":
    main()
