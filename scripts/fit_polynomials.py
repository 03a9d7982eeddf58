#!/usr/bin/env python3
"""Prints ops/program/special/fitted.hpp, the polynomials of the special functions. Needs mpmath.

Each is a Chebyshev interpolant, cut off where the rest no longer shows in float32 or float64.
"""

from collections.abc import Callable, Iterator
from typing import Any

from mpmath import mp

Real = Any
Function = Callable[[Real], Real]

NODES = 48
PRECISIONS = ((2.0**-25, 9), (2.0**-54, 17))  # the error allowed, and the digits to print
LARGE_SHAPE = 25


def chebyshev_series(function: Function, center: Real, radius: Real) -> list[Real]:
    angles = [mp.pi * (i + 0.5) / NODES for i in range(NODES)]
    values = [function(center + radius * mp.cos(angle)) for angle in angles]
    return [
        mp.fdot(values, [mp.cos(k * angle) for angle in angles]) * (2 if k else 1) / NODES
        for k in range(NODES)
    ]


def as_powers(series: list[Real], radius: Real) -> list[Real]:
    powers = [mp.zero] * len(series)
    current, previous = [1], [0, 1]
    for weight in series:
        for degree, count in enumerate(current[: len(series)]):
            powers[degree] += weight * count / radius**degree
        pairs = zip([0, *current], [*previous, 0, 0], strict=False)
        current, previous = [2 * a - b for a, b in pairs], current
    return powers


def fit(function: Function, low: float, high: float, scale: float) -> str:
    """`scale` is the size that errors are measured against."""
    center = mp.mpf(low + high) / 2
    radius = high - center
    series = chebyshev_series(function, center, radius)
    lists = []
    for error, digits in PRECISIONS:
        count = next(n for n in range(NODES) if mp.norm(series[n:], 1) < error * scale)
        numbers = (f"{float(c):.{digits}g}" for c in as_powers(series[:count], radius))
        lists.append("{" + ", ".join(numbers) + "}")
    return f"{{{float(center)}, {', '.join(lists)}}}"


def erfcx_excess(u: Real) -> Real:
    x = 3 * u / (1 - u)
    return ((1 + 2 * x) * mp.erfc(x) * mp.exp(x * x) - 1) / u


def erfinv_ratio(w: Real) -> Real:
    x = mp.sqrt(-mp.expm1(-w))
    return mp.findroot(lambda y: mp.log(mp.erfc(y) * (1 + x)) + w, mp.sqrt(w)) / x


def stirling(v: Real) -> Real:
    z = 1 / mp.sqrt(v)
    return z * (mp.loggamma(z) - (z - 0.5) * mp.log(z) + z - mp.log(2 * mp.pi) / 2)


def digamma_tail(v: Real) -> Real:
    z = 1 / mp.sqrt(v)
    return (mp.log(z) - 0.5 / z - mp.digamma(z)) / v


def bessel_tail(order: int) -> Function:
    return lambda v: mp.besseli(order, 1 / v) * mp.exp(-1 / v) / mp.sqrt(v)


def temme_terms(count: int, length: int = 70) -> Iterator[Function]:
    """With eta^2 / 2 = m - log(1 + m), the first is 1 / m - 1 / eta. Each further one is the
    slope of the last over eta, plus the multiple of 1 / m that takes the pole away."""
    m = [mp.zero, mp.one]
    for n in range(2, length + 2):  # from m m' = eta (1 + m)
        m.append((m[n - 1] - sum(k * m[k] * m[n + 1 - k] for k in range(2, n))) / (n + 1))
    inverse = [mp.one]  # of m / eta
    for n in range(1, length):
        inverse.append(-sum(m[k + 1] * inverse[n - k] for k in range(1, n + 1)))
    term = inverse[1:]
    for _ in range(count):
        yield lambda eta, powers=term[::-1]: mp.polyval(powers, eta)  # type: ignore[misc]
        term = [(n + 2) * term[n + 2] - term[1] * inverse[n + 1] for n in range(len(term) - 2)]


def polynomials() -> Iterator[tuple[str, str, str]]:
    root = mp.findroot(mp.digamma, 1.5)
    yield (
        "kSinc",
        "(sinc(r) - 1) / r^2, of r^2",
        fit(lambda v: (mp.sincpi(mp.sqrt(v)) - 1) / v, 0, 0.25, 2),
    )
    yield "kErfcx", "((1 + 2x) erfcx(x) - 1) / u, of u = x / (x + 3)", fit(erfcx_excess, 0, 1, 1)
    yield "kErfinvNear", "erfinv(x) / x, of w = -log(1 - x^2)", fit(erfinv_ratio, 0, 6.25, 1)
    yield "kErfinvMiddle", "The same, of w^(1/2)", fit(lambda s: erfinv_ratio(s**2), 2.5, 6.25, 2)
    yield "kErfinvFar", "The same, of w^(1/4)", fit(lambda s: erfinv_ratio(s**4), 2.5, 5.25, 6)
    yield (
        "kLogGamma",
        "lgamma(z) / ((z - 1) (z - 2))",
        fit(lambda z: mp.loggamma(z) / (z - 1) / (z - 2), 1, 3, 0.4),
    )
    yield (
        "kStirling",
        "z (lgamma(z) - Stirling's formula), of 1 / z^2",
        fit(stirling, 0, 0.125, 1),
    )
    yield (
        "kDigamma",
        "digamma(z) / (z - its root)",
        fit(lambda z: mp.digamma(z) / (z - root), 1, 3, 0.6),
    )
    yield (
        "kDigammaTail",
        "z^2 (log(z) - 1 / 2z - digamma(z)), of 1 / z^2",
        fit(digamma_tail, 0, 0.125, 4),
    )
    for order in (0, 1):
        yield (
            f"kI{order}Tail",
            f"i{order}e(x) sqrt(x), of 1 / x",
            fit(bessel_tail(order), 0, 0.125, 0.4),
        )
    fits = (fit(term, -0.5, 0.5, LARGE_SHAPE**k) for k, term in enumerate(temme_terms(10)))
    yield (
        "kTemme[]",
        f"Of eta, the factors of 1, 1 / a, ... in Temme's expansion, for a >= {LARGE_SHAPE}",
        "{" + ", ".join(fits) + "}",
    )


def main() -> None:
    mp.dps = 50
    print("// Written by scripts/fit_polynomials.py, which gives each polynomial's range.")
    print('#pragma once\n\n#include "program/special/approximation.hpp"\n')
    print("namespace keyrail::program {\n")
    for name, meaning, numbers in polynomials():
        print(f"/// {meaning}\ninline constexpr Fitted {name} = {numbers};\n")
    ratios = (str(float(mp.bernoulli(k) / mp.factorial(k))) for k in range(2, 26, 2))
    print("/// The Bernoulli numbers B(k) / k! for k = 2, 4, ...")
    print(f"inline constexpr double kBernoulliRatios[] = {{{', '.join(ratios)}}};\n")
    print("}  // namespace keyrail::program")


if __name__ == "__main__":
    main()
