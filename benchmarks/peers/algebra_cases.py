"""The calls of linear algebra, Fourier transforms and complex numbers that operators.py times."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from operator_cases import Inputs
from torch import Tensor

Case = Callable[[Inputs], Any]


def given(x: Inputs, values: Tensor) -> Tensor:
    x.variables.append(x.arrange(values.contiguous()))
    return x.variables[-1]


def signal(x: Inputs, *shape: int) -> Tensor:
    return given(x, torch.randn(shape or x.square, dtype=torch.complex64))


def matrix_cases(shape_of: Callable[[Inputs], list[int]]) -> dict[str, Case]:
    def plain(x: Inputs) -> Tensor:
        return x.real(*shape_of(x))

    def definite(x: Inputs) -> Tensor:
        side = shape_of(x)[-1]
        root = torch.randn(shape_of(x))
        return root @ root.mT / side + torch.eye(side)

    def regular(x: Inputs) -> Tensor:
        return given(x, definite(x))

    def factor(x: Inputs) -> Tensor:
        return given(x, torch.linalg.cholesky(definite(x)))

    def lu(x: Inputs) -> tuple[Tensor, Tensor]:
        packed, pivots = torch.linalg.lu_factor(definite(x))
        return given(x, packed), pivots

    def reflectors(x: Inputs) -> tuple[Tensor, Tensor]:
        vectors, factors = torch.geqrf(torch.randn(shape_of(x)))
        return given(x, vectors), factors

    return {
        **dict.fromkeys(["linalg_eig", "linalg_qr"], lambda x: [plain(x)]),
        **dict.fromkeys(
            ["linalg_cholesky", "linalg_eigh", "linalg_inv", "linalg_lu", "linalg_lu_factor"],
            lambda x: [regular(x)],
        ),
        **dict.fromkeys(
            ["linalg_slogdet", "linalg_matrix_exp", "linalg_pinv.atol_rtol_tensor"],
            lambda x: [regular(x)],
        ),
        "cholesky_inverse": lambda x: [factor(x)],
        "cholesky_solve": lambda x: [plain(x), factor(x)],
        "geqrf": lambda x: [x.constant(*shape_of(x))],
        "linalg_det": lambda x: [given(x, torch.linalg.qr(torch.randn(shape_of(x))).Q)],
        "linalg_householder_product": reflectors,
        "linalg_lstsq": lambda x: [regular(x), plain(x)],
        "linalg_lu_solve": lambda x: [*lu(x), plain(x)],
        "linalg_solve": lambda x: [regular(x), plain(x)],
        "linalg_solve_triangular": lambda x: [factor(x), plain(x), {"upper": False}],
        "linalg_svd": lambda x: [plain(x), False],
        "lu_unpack": lu,
        "ormqr": lambda x: [*reflectors(x), plain(x)],
    }


def half_spectrum(x: Inputs) -> Tensor:
    return signal(x, x.n, x.n // 2 + 1)


def long_signal(x: Inputs, length: int = 0) -> list[Tensor]:
    return [signal(x, length if x.n > 4 and length else x.n * x.n)]


ONE_MATRIX = matrix_cases(lambda x: [max(x.n // 2, 4)] * 2)
MANY_MATRICES = matrix_cases(lambda x: [x.n // 2, *[max(x.n // 64, 3)] * 2])

CASES: dict[str, Case] = {
    **ONE_MATRIX,
    **{f"{name}:batch": case for name, case in MANY_MATRICES.items()},
    **dict.fromkeys(
        ["fft_fft", "fft_ifft", "fft_fftn", "fft_ifftn", "angle", "sgn", "conj_physical"],
        lambda x: [signal(x)],
    ),
    **dict.fromkeys(["fft_rfft", "fft_rfftn", "fft_fft:real"], lambda x: [x.real()]),
    **dict.fromkeys(["fft_irfft", "fft_irfftn"], lambda x: [half_spectrum(x)]),
    **dict.fromkeys(["complex", "polar", "dist"], lambda x: [x.real(), x.real()]),
    "fft_fft:long": long_signal,
    "fft_fft:prime": partial(long_signal, length=100_003),
    "fft_rfft:long": lambda x: [x.real(x.n * x.n)],
    "_fft_c2c": lambda x: [signal(x), [0], 0, True],
    "_fft_r2c": lambda x: [x.real(), [0], 0, True],
    "_fft_c2r": lambda x: [half_spectrum(x), [1], 0, x.n],
    "view_as_real": lambda x: [signal(x)],
    "view_as_complex": lambda x: [x.dense(*x.square, 2)],
    "mul.Tensor:complex": lambda x: [signal(x), signal(x)],
    "mm:complex": lambda x: [signal(x, x.n // 2, x.n // 2), signal(x, x.n // 2, x.n // 2)],
    "vdot": lambda x: [signal(x, x.n * x.n), signal(x, x.n * x.n)],
    "addmv": lambda x: [x.real(x.n), x.real(), x.real(x.n)],
    "addr": lambda x: [x.real(), x.real(x.n), x.real(x.n)],
    "addbmm": lambda x: [
        x.real(x.n // 4, x.n // 4),
        *[x.real(8, x.n // 4, x.n // 4) for _ in range(2)],
    ],
    "linalg_cross": lambda x: [x.real(x.n * x.n // 4, 3), x.real(x.n * x.n // 4, 3)],
}
