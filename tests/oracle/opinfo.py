#!/usr/bin/env python3
"""Holds Keyrail's operators against PyTorch on PyTorch's own OpInfo samples.

Checks: value (results, dtypes and side effects), vjp, second (derivative), jvp, and error (what
PyTorch refuses is refused). Each operator runs in a process of its own, so a crash costs one row.
Exit status 0 needs no crash, the share of checks given by --need, and 80% of each value and
derivative check on every operator.
"""

import argparse
import contextlib
import csv
import importlib
import multiprocessing
import sys
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch
from samples import Call, record, strided_copy, whole_storage
from torch.utils._pytree import tree_flatten, tree_leaves, tree_map, tree_map_only, tree_unflatten

CHECKS = ("value", "vjp", "second", "jvp", "error")
TOLERANCE = {torch.float64: 1e-8, torch.complex128: 1e-8, torch.float16: 5e-3, torch.bfloat16: 4e-2}
UNINITIALIZED = {"empty.memory_format", "empty_strided", "resize_"}
# Operators whose other outputs are not unique (signs, ties) or are PyTorch's private workspace.
SELECTIONS = {"sort", "topk", "kthvalue", "median.dim", "nanmedian.dim", "mode"}
DEFINED_OUTPUTS = {"linalg_svd": [1]} | {
    key: [0]
    for key in [
        *SELECTIONS,
        "linalg_eigh",
        "linalg_eig",
        "linalg_lstsq",
        "_embedding_bag",
        "_native_batch_norm_legit",
        "_native_batch_norm_legit_no_training",
    ]
}
PYTORCH_ONLY_ARGUMENTS = {"layout", "pin_memory", "memory_format", "generator", "non_blocking"}


def assert_close(actual: Any, expected: Any, slack: float = 1, values: bool = True) -> None:
    actual, expected = torch.as_tensor(actual), torch.as_tensor(expected)
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype), (
        f"got {actual.dtype}{list(actual.shape)}, want {expected.dtype}{list(expected.shape)}"
    )
    if values and expected.numel():
        inexact = expected.is_floating_point() or expected.is_complex()
        tolerance = slack * TOLERANCE.get(expected.dtype, 1e-4) * inexact
        scale = max(1.0, expected.abs().nan_to_num(0, 0, 0).median().item()) if inexact else 0
        torch.testing.assert_close(
            actual, expected, rtol=tolerance, atol=tolerance * scale, equal_nan=True
        )


def inner(xs: list[torch.Tensor], ys: list[torch.Tensor]) -> tuple[float, float]:
    """The real inner product, and the sum of its terms' sizes."""
    terms = torch.cat(
        [(x.conj() * y).real.double().flatten() for x, y in zip(xs, ys, strict=False)]
    )
    return terms.sum().item(), terms.abs().sum().item()


def widen(tensor: torch.Tensor) -> torch.Tensor:
    inexact = tensor.is_floating_point() or tensor.is_complex()
    return tensor.to(
        torch.promote_types(tensor.dtype, torch.float64) if inexact else tensor.dtype, copy=True
    )


def is_varied(tensor: torch.Tensor) -> bool:
    return (
        tensor.numel() >= 20
        and tensor.abs().double().unique(return_counts=True)[1].max() < 0.7 * tensor.numel()
    )


def has_complex(call: Call) -> bool:
    dtypes = (getattr(leaf, "dtype", leaf) for leaf in tree_leaves((call.args, call.kwargs)))
    return any(
        isinstance(dtype, complex) or getattr(dtype, "is_complex", False) for dtype in dtypes
    )


class Case:
    """One recorded call, runnable in both libraries."""

    def __init__(self, name: str, call: Call, device: str) -> None:
        import keyrail

        self.kr, self.name, self.device = keyrail, name, device
        base, _, overload = name.partition(".")
        self.op = getattr(getattr(torch.ops.aten, base), overload or "default")
        self.leaves, self.spec = tree_flatten((call.args, call.kwargs))
        named = (
            dict(
                zip(
                    (argument.name for argument in self.op._schema.arguments),
                    call.args,
                    strict=False,
                )
            )
            | call.kwargs
        )
        self.dim = named.get("dim", -1)
        self.storages: list[Any] = []
        self.random = name in UNINITIALIZED or (
            torch.Tag.nondeterministic_seeded in self.op.tags
            and named.get("dropout_p", 0 if "attention" in name else 1) != 0
        )

    def send(self, value: Any) -> Any:
        if isinstance(value, torch.dtype):
            return getattr(self.kr, str(value).removeprefix("torch."))
        if not isinstance(value, torch.Tensor):
            return value
        flat = self.kr.from_dlpack(whole_storage(value)).to(self.device)
        self.storages.append(flat)
        return self.kr.ops.call(
            "as_strided", flat, list(value.shape), list(value.stride()), value.storage_offset()
        ).detach()

    def fetch(self, value: Any) -> Any:
        return (
            torch.from_dlpack(value.detach().to("cpu")) if hasattr(value, "__dlpack__") else value
        )

    def outputs(self, result: Any) -> list[Any]:
        leaves = tree_leaves(result)
        return [leaves[i] for i in DEFINED_OUTPUTS.get(self.name, range(len(leaves)))]

    def theirs(self, leaves: list[Any]) -> list[Any]:
        args, kwargs = tree_unflatten(leaves, self.spec)
        return self.outputs(self.op(*args, **kwargs))

    def call(self, leaves: list[Any]) -> Any:
        args, kwargs = tree_unflatten(leaves, self.spec)
        kwargs = {key: value for key, value in kwargs.items() if key not in PYTORCH_ONLY_ARGUMENTS}
        if any(argument.name == "device" for argument in self.op._schema.arguments):
            kwargs["device"] = self.device
        return self.kr.ops.call(self.name, *args, **kwargs)

    def inputs(self) -> tuple[list[Any], list[Any]]:
        return tree_map_only(torch.Tensor, strided_copy, self.leaves), tree_map(
            self.send, self.leaves
        )

    def check_value(self) -> None:
        theirs, ours = self.inputs()
        result = self.call(ours)
        expected, actual = self.theirs(theirs), self.outputs(result)
        assert len(actual) == len(expected), f"got {len(actual)} outputs, want {len(expected)}"
        for got, want in zip(actual + ours, expected + theirs, strict=False):
            if isinstance(want, torch.Tensor | int | float | complex):
                assert_close(self.fetch(got), want, values=not self.random)
        if self.name in SELECTIONS and theirs[0].dim() and theirs[0].numel():
            values, indices = map(self.fetch, result)
            indices = indices if indices.dim() == theirs[0].dim() else indices.unsqueeze(self.dim)
            assert_close(theirs[0].gather(self.dim, indices).reshape(values.shape), values)
        if self.random and self.name not in UNINITIALIZED and is_varied(expected[0]):
            drawn = self.fetch(actual[0]).flatten()
            assert (drawn != drawn[0]).any(), "the random output is constant"
        if self.op.is_view:  # a write to the base must show through
            torch.empty(0, dtype=theirs[0].dtype).set_(theirs[0].untyped_storage()).zero_()
            self.kr.ops.call("zero_", self.storages[0])
            for got, want in zip(actual, expected, strict=False):
                assert_close(self.fetch(got), want)

    def is_valid(self) -> bool:
        try:
            self.theirs(tree_map_only(torch.Tensor, strided_copy, self.leaves))
        except (RuntimeError, ValueError, TypeError, IndexError):
            return False
        return True

    def check_error(self) -> None:
        _, ours = self.inputs()
        try:
            tree_map(self.fetch, self.call(ours))  # a GPU may report only when the result is read
        except (RuntimeError, ValueError, TypeError, IndexError):
            return
        raise AssertionError("accepted a call that PyTorch refuses")

    def differentiable_inputs(self) -> Iterator[int]:
        for i in range(len(self.leaves)):
            leaves = tree_map_only(torch.Tensor, strided_copy, self.leaves)
            try:
                leaves[i].requires_grad_()
                torch.autograd.grad(
                    sum(y.abs().sum() for y in self.theirs(leaves) if y.requires_grad), leaves[i]
                )
                yield i
            except (AttributeError, RuntimeError, TypeError):
                pass

    def derivative_checks(self) -> Iterator[tuple[str, Callable[[], None]]]:
        wrt = (
            [] if self.random or self.op._schema.is_mutable else list(self.differentiable_inputs())
        )
        if not wrt:
            return
        leaves = tree_map_only(torch.Tensor, strided_copy, self.leaves)
        xs = [leaves[i].requires_grad_() for i in wrt]
        ys = self.theirs(leaves)
        live = [i for i, y in enumerate(ys) if y.requires_grad]
        us, vs = [torch.randn_like(ys[i]) for i in live], [torch.randn_like(x) for x in xs]
        first = torch.autograd.grad([ys[i] for i in live], xs, us, create_graph=True)
        if any(g.layout != torch.strided for g in first):
            return

        def function() -> Callable[..., tuple[Any, ...]]:
            constants = tree_map(self.send, self.leaves)

            def of_primals(*primals: Any) -> tuple[Any, ...]:
                given = dict(zip(wrt, primals, strict=False))
                outputs = self.outputs(
                    self.call([given.get(i, constant) for i, constant in enumerate(constants)])
                )
                return tuple(outputs[i] for i in live)

            return of_primals

        def gradients(
            outputs: Any, primals: list[Any], seeds: list[torch.Tensor], again: bool
        ) -> list[Any]:
            return list(
                self.kr.autograd.grad(
                    list(outputs),
                    primals,
                    [self.send(seed) for seed in seeds],
                    create_graph=again,
                    allow_unused=True,
                )
            )

        def compare(actual: list[Any], expected: Any) -> None:
            for got, want, x in zip(actual, expected, xs, strict=False):
                assert_close(
                    torch.zeros_like(x) if got is None else self.fetch(got),
                    torch.zeros_like(x) if want is None else want.detach(),
                    slack=10,
                )

        def vjp() -> None:
            primals = [self.send(x).requires_grad_() for x in xs]
            compare(gradients(function()(*primals), primals, us, False), first)

        def second() -> None:
            primals = [self.send(x).requires_grad_() for x in xs]
            pairs = [
                (g, v)
                for g, v in zip(
                    gradients(function()(*primals), primals, us, True), vs, strict=False
                )
                if g is not None and g.requires_grad
            ]
            compare(
                gradients([g for g, _ in pairs], primals, [v for _, v in pairs], False)
                if pairs
                else [None] * len(xs),
                expected_second,
            )

        def jvp() -> None:  # <u, J v> must equal <J^T u, v>
            _, tangents = self.kr.func.jvp(
                function(), tuple(map(self.send, xs)), tuple(map(self.send, vs))
            )
            (got, size), (want, other) = (
                inner(us, list(map(self.fetch, tangents))),
                inner(list(first), vs),
            )
            assert abs(got - want) <= 10 * TOLERANCE.get(xs[0].dtype, 1e-4) * max(1, size, other), (
                f"{got} != {want}"
            )

        def gradient_is_adjoint() -> (
            bool
        ):  # not at a kink, nor where PyTorch's gradient is a convention
            def shifted(step: float) -> list[torch.Tensor]:
                moved = tree_map_only(torch.Tensor, widen, self.leaves)
                for i, v in zip(wrt, vs, strict=False):
                    moved[i] += step * widen(v)
                return [y for i, y in enumerate(self.theirs(moved)) if i in live]

            with contextlib.suppress(RuntimeError):
                slopes = [
                    (a - b) / 2e-6 for a, b in zip(shifted(1e-6), shifted(-1e-6), strict=False)
                ]
                (got, _), (want, size) = inner(us, slopes), inner(list(first), vs)
                return abs(got - want) <= 1e-5 * max(1, size)
            return False

        yield "vjp", vjp
        if all(g.isfinite().all() for g in first) and all(ys[i].isfinite().all() for i in live):
            if gradient_is_adjoint():
                yield "jvp", jvp
            try:
                total = (
                    sum((g.conj() * v).real.sum() for g, v in zip(first, vs, strict=False))
                    + 0 * xs[0].real.sum()
                )
                expected_second = torch.autograd.grad(total, xs, allow_unused=True)
            except RuntimeError:  # PyTorch has no second derivative here
                return
            if all(g is None or g.isfinite().all() for g in expected_second):
                yield "second", second


def describe(call: Call) -> str:
    return str(
        tree_map_only(
            torch.Tensor,
            lambda t: f"{t.dtype}{list(t.shape)} strides {t.stride()}",
            (call.args, call.kwargs),
        )
    )[:300]


def check_operator(
    name: str, calls: list[Call], options: argparse.Namespace
) -> tuple[Counter[tuple[str, str]], list[str]]:
    counts: Counter[tuple[str, str]] = Counter()
    failures = []
    torch.manual_seed(options.seed)
    for call in calls:
        case = Case(name, call, options.device)
        valid = case.is_valid()
        checks = [("value", case.check_value)] if valid else [("error", case.check_error)]
        if valid and {"vjp", "second", "jvp"} & set(options.checks):
            checks += case.derivative_checks()
        for kind, check in checks:
            if kind in options.checks:
                counts[kind, "run"] += 1
                try:
                    check()
                    counts[kind, "passed"] += 1
                except Exception as error:
                    failures.append(
                        f"{kind}: {' '.join(str(error).split())[:200]} | {describe(call)}"
                    )
    return counts, failures


def isolated(seconds: int, function: Callable[..., Any], *args: Any) -> Any:
    """The function's result from a forked process, or None if that died or hung."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=lambda: sender.send(function(*args)))
    process.start()
    sender.close()
    try:
        return receiver.recv() if receiver.poll(seconds) else None
    except EOFError:
        return None
    finally:
        process.kill()
        process.join()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("operators", nargs="*", help="default: all of --set")
    parser.add_argument("--set", choices=["core", "wide", "all"], default="core")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--dtype", default="float32")
    parser.add_argument("--checks", type=lambda text: text.split(","), default=list(CHECKS))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--limit", type=int, default=40, help="samples per operator")
    parser.add_argument(
        "--need", type=float, default=1.0, help="share of checks that must pass for exit status 0"
    )
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    importlib.import_module(
        "torch._dynamo"
    )  # autograd loads it lazily: once here, not once per process

    with Path(__file__).with_name("operators.tsv").open() as file:
        sets = {row["operator"]: row["set"] for row in csv.DictReader(file, delimiter="\t")}
    cache = (
        Path.home()
        / f".cache/opinfo/{torch.__version__}-{options.dtype}-{options.seed}-{options.limit}.pt"
    )
    if not cache.exists():
        cache.parent.mkdir(parents=True, exist_ok=True)
        print("recording samples (once) ...", file=sys.stderr)
        dtype, unfinished = getattr(torch, options.dtype), cache.with_suffix(".part")

        def save() -> None:
            samples = record(set(sets), dtype, options.seed, options.limit)
            torch.save(samples, unfinished, pickle_protocol=4)
            unfinished.rename(cache)

        isolated(3600, save)
    recorded = torch.load(cache, weights_only=False)  # written just above, by this user

    if options.set == "core" and "complex" not in options.dtype:
        recorded = {
            name: real
            for name, calls in recorded.items()
            if (real := [c for c in calls if not has_complex(c)])
        }

    names = options.operators or [
        name for name, group in sets.items() if options.set in (group, "all")
    ]
    totals: Counter[tuple[str, str]] = Counter()
    clean = crashed = broken = 0
    for name in (name for name in names if name in recorded):
        outcome = isolated(600, check_operator, name, recorded[name], options)
        crashed += outcome is None
        counts, failures = outcome or (
            Counter({("value", "run"): len(recorded[name])}),
            ["crashed or hung"],
        )
        totals += counts
        clean += not failures
        broken += any(
            counts[kind, "passed"] < 0.8 * counts[kind, "run"] for kind in CHECKS if kind != "error"
        )
        for failure in failures[: None if options.operators else 1]:
            print(f"{name} ({len(failures)} failed) {failure}", flush=True)

    print("no samples reach:", " ".join(name for name in names if name not in recorded))
    run, passed = (sum(totals[kind, column] for kind in CHECKS) for column in ("run", "passed"))
    print(
        f"{options.device} {options.dtype}: "
        f"{clean}/{sum(name in recorded for name in names)} operators clean, "
        f"{broken} below 80%, {crashed} crashed; "
        + ", ".join(
            f"{kind} {totals[kind, 'passed']}/{totals[kind, 'run']}" for kind in options.checks
        )
    )
    return 0 if run and not crashed and not broken and passed >= options.need * run else 1


if __name__ == "__main__":
    sys.exit(main())
