#!/usr/bin/env python3
"""The work of `keyrail-bench transforms` in jitted JAX."""

import itertools
from collections.abc import Callable
from typing import Any

import jax
from jax import Array
from timing import print_milliseconds

Layers = list[tuple[Array, Array]]


def normal(*shape: int) -> Array:
    return jax.random.normal(jax.random.key(0), shape)


def layers_of(*widths: int) -> Layers:
    return [(normal(m, n) / m**0.5, normal(n) / m**0.5) for m, n in itertools.pairwise(widths)]


def forward(layers: Layers, activation: Callable[[Array], Array], x: Array) -> Array:
    for weight, bias in layers[:-1]:
        x = activation(x @ weight + bias)
    return x @ layers[-1][0] + layers[-1][1]


def cross_entropy(layers: Layers, x: Array, label: Array) -> Array:
    return -jax.nn.log_softmax(forward(layers, jax.nn.relu, x))[label]


def squared_error(layers: Layers, x: Array, y: Array) -> Array:
    return ((forward(layers, jax.nn.tanh, x) - y) ** 2).mean()


def measure(name: str, function: Callable[..., Any], *arguments: Any) -> None:
    jitted = jax.jit(function)
    print_milliseconds(name, "jax.jit", lambda: jax.block_until_ready(jitted(*arguments)))


if __name__ == "__main__":
    labels = jax.random.randint(jax.random.key(0), (64,), 0, 10)
    gradients = jax.vmap(jax.grad(cross_entropy), (None, 0, 0))
    measure("per_example", gradients, layers_of(784, 256, 128, 10), normal(64, 784), labels)
    hessian = jax.hessian(squared_error)
    measure("hessian", hessian, layers_of(8, 32, 21, 1), normal(32, 8), normal(32, 1))
