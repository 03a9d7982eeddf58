#!/usr/bin/env python3
"""The workloads of torch_steps.py in JAX, each whole step under jax.jit.

Usage: jax_steps.py [WORKLOAD ...]
"""

import json
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

Workload = tuple[Any, tuple[Array, ...], Callable[..., Array]]  # parameters, data, loss
rng = np.random.default_rng(0)


def normal(*shape: int, scale: float = 1.0) -> Array:
    return jnp.asarray(rng.standard_normal(shape) * scale, jnp.float32)


def labels(classes: int, *shape: int) -> Array:
    return jnp.asarray(rng.integers(classes, size=shape), jnp.int32)


def dense(inputs: int, outputs: int) -> tuple[Array, Array]:
    return normal(inputs, outputs, scale=inputs**-0.5), jnp.zeros(outputs)


def affine(width: int) -> tuple[Array, Array]:
    return jnp.ones(width), jnp.zeros(width)


def linear(p: tuple[Array, Array], x: Array) -> Array:
    return x @ p[0] + p[1]


def normalize(p: tuple[Array, Array], x: Array, axes: tuple[int, ...]) -> Array:
    return jax.nn.standardize(x, axes) * p[0] + p[1]


def stack(layers: list[Any], x: Array, activation: Callable[[Array], Array]) -> Array:
    for layer in layers[:-1]:
        x = activation(linear(layer, x))
    return linear(layers[-1], x)


def cross_entropy(logits: Array, y: Array) -> Array:
    return -jnp.take_along_axis(jax.nn.log_softmax(logits), y[..., None], -1).mean()


def pinn() -> Workload:
    def loss(p: Any, x: Array) -> Array:
        du = jax.grad(lambda x: stack(p, x, jnp.tanh).sum())
        return jnp.square(jax.grad(lambda x: du(x).sum())(x) + jnp.sin(x)).mean()

    return [dense(1, 32), dense(32, 32), dense(32, 32), dense(32, 1)], (normal(64, 1),), loss


def lstm() -> Workload:
    def loss(p: Any, xs: Array) -> Array:
        h = c = jnp.zeros((16, 64))
        for x in xs:
            i, f, g, o = jnp.split(linear(p[0], x) + linear(p[1], h), 4, 1)
            c = jax.nn.sigmoid(f) * c + jax.nn.sigmoid(i) * jnp.tanh(g)
            h = jax.nn.sigmoid(o) * jnp.tanh(c)
        return jnp.square(h).mean()

    return [dense(32, 256), dense(64, 256)], (normal(32, 16, 32),), loss


def mlp() -> Workload:
    return (
        [dense(784, 256), dense(256, 128), dense(128, 10)],
        (normal(64, 784), labels(10, 64)),
        lambda p, x, y: cross_entropy(stack(p, x, jax.nn.relu), y),
    )


def cnn() -> Workload:
    def loss(p: Any, x: Array, y: Array) -> Array:
        for weight, bias, norm in p[:2]:
            x = lax.conv_general_dilated(
                x, weight, (1, 1), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC")
            )
            x = jax.nn.relu(normalize(norm, x + bias, (0, 1, 2)))
            x = lax.reduce_window(x, -jnp.inf, lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "VALID")
        return cross_entropy(linear(p[2], x.reshape(64, -1)), y)

    blocks = [
        (normal(3, 3, i, o, scale=0.1), jnp.zeros(o), affine(o)) for i, o in ((1, 32), (32, 64))
    ]
    return [*blocks, dense(64 * 7 * 7, 10)], (normal(64, 28, 28, 1), labels(10, 64)), loss


def gpt() -> Workload:
    def loss(p: Any, tokens: Array, targets: Array) -> Array:
        embed, positions, blocks, norm, head = p
        x = embed[tokens] + positions
        for norm1, qkv, out, norm2, up, down in blocks:
            q, k, v = jnp.moveaxis(
                linear(qkv, normalize(norm1, x, (-1,))).reshape(8, 128, 3, 4, 32), 2, 0
            )
            x = x + linear(
                out, jax.nn.dot_product_attention(q, k, v, is_causal=True).reshape(x.shape)
            )
            x = x + linear(
                down, jax.nn.gelu(linear(up, normalize(norm2, x, (-1,))), approximate=False)
            )
        return cross_entropy(linear(head, normalize(norm, x, (-1,))), targets)

    blocks = [
        (
            affine(128),
            dense(128, 384),
            dense(128, 128),
            affine(128),
            dense(128, 512),
            dense(512, 128),
        )
        for _ in range(4)
    ]
    return (
        (normal(256, 128), jnp.zeros((128, 128)), blocks, affine(128), dense(128, 256)),
        (labels(256, 8, 128), labels(256, 8, 128)),
        loss,
    )


def curve() -> Workload:
    return (
        [jnp.float32(rng.random()) for _ in range(4)],
        (jnp.asarray(rng.random(1 << 20) * 10, jnp.float32), normal(1 << 20)),
        lambda p, t, y: jnp.square(p[0] * jnp.exp(-p[1] * t) * jnp.sin(p[2] * t + p[3]) - y).mean(),
    )


WORKLOADS = {make.__name__: make for make in (pinn, lstm, mlp, cnn, gpt, curve)}


def measure(name: str) -> dict[str, object]:
    params, data, loss = WORKLOADS[name]()

    def adam(state: Any, *batch: Array) -> tuple[Any, Array]:
        params, m, v, t = state
        value, grads = jax.value_and_grad(loss)(params, *batch)
        m = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, m, grads)
        v = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, v, grads)
        params = jax.tree.map(
            lambda p, m, v: p - 1e-4 * m / (1 - 0.9**t) / (jnp.sqrt(v / (1 - 0.999**t)) + 1e-8),
            params,
            m,
            v,
        )
        return (params, m, v, t + 1), value

    step = jax.jit(adam, donate_argnums=0)
    state = (
        params,
        jax.tree.map(jnp.zeros_like, params),
        jax.tree.map(jnp.zeros_like, params),
        jnp.float32(1),
    )

    def seconds(steps: int) -> float:
        nonlocal state
        start = time.perf_counter()
        for _ in range(steps):
            state, _loss = step(state, *data)
        jax.block_until_ready(state)
        return (time.perf_counter() - start) / steps

    first = seconds(1)
    steps = max(2, int(0.25 / seconds(5)))
    return {
        "workload": name,
        "peer": "jax.jit",
        "device": jax.default_backend(),
        "ms": round(1e3 * statistics.median(seconds(steps) for _ in range(7)), 4),
        "first_step_s": round(first, 3),
    }


if __name__ == "__main__":
    for workload in sys.argv[1:] or WORKLOADS:
        print(json.dumps(measure(workload)), flush=True)
