import gc
import weakref

import keyrail as kr
import numpy as np
import pytest
from keyrail import func
from keyrail.autograd import forward_ad


def close(tensor, expected):
    np.testing.assert_allclose(np.from_dlpack(tensor.detach()), expected, rtol=1e-5, atol=1e-6)
    assert tensor.shape == np.shape(expected)


def test_grad_takes_trees_positions_and_auxiliary_values():
    def loss(weights, x, scale=1):
        return (weights["a"] * x).sum() * weights["b"][0] * scale, {"twice": x * 2, "note": "hi"}

    weights = {"a": kr.tensor([1.0, 2.0]), "b": [kr.tensor(3.0)]}
    (by_weights, by_x), aux = func.grad(loss, (0, 1), has_aux=True)(weights, kr.ones(2), scale=2)
    close(by_weights["a"], [6, 6])
    close(by_weights["b"][0], 6)
    close(by_x, [6, 12])
    close(aux["twice"], [2, 2])
    assert aux["note"] == "hi"


def test_cotangents_and_tangents_are_matched_by_key():
    x = {"a": kr.tensor(2.0), "b": kr.tensor(5.0)}
    other_order = {"b": kr.tensor(0.0), "a": kr.tensor(1.0)}
    close(func.jvp(lambda p: p["a"] * p["b"], (x,), (other_order,))[1], 5)
    _, pull_back = func.vjp(lambda t: {"a": t * 3, "b": t * 7}, kr.tensor(1.0))
    close(pull_back(other_order)[0], 3)


def test_transforms_nest():
    def f(x):
        return (x**3).sum()

    x = kr.tensor([[1.0, 2.0], [3.0, 4.0]])
    expected = [np.diag([6, 12]), np.diag([18, 24])]
    close(func.vmap(func.hessian(f))(x), expected)
    close(kr.capture(func.vmap(func.jacrev(func.jacfwd(f))))(x), expected)


def test_vmap_follows_in_dims_and_out_dims():
    a, b = kr.randn(3, 4), kr.randn(4)
    f = func.vmap(lambda p, s: (p["a"] * s, p["b"]), ({"a": 0, "b": None}, None), (-1, 0))
    scaled, shared = f({"a": a, "b": b}, 2)
    close(scaled, np.from_dlpack(a).T * 2)
    close(shared, [np.from_dlpack(b)] * 3)


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (lambda x: func.grad(kr.exp)(x), ValueError, "one element"),
        (lambda x: func.grad(lambda a: (a.sum(), a))(x), TypeError, "has_aux"),
        (lambda x: func.grad(lambda a: 1.0)(x), ValueError, "one element"),
        (lambda x: func.grad(kr.sum, 1)(x), IndexError, "argnums"),
        (lambda x: func.jvp(kr.exp, x, x), TypeError, "tuple"),
        (lambda x: func.jvp(kr.exp, (x,), (1.0,)), ValueError, "tangents"),
        (lambda x: func.vmap(kr.exp, (0, 0))(x), ValueError, "in_dims"),
        (lambda x: func.vmap(kr.exp, 0, 1)(x), IndexError, "out_dims"),
        (lambda x: func.vmap(kr.exp, "rows")(x), TypeError, "in_dims"),
        (lambda x: func.vmap(kr.exp, 0, None)(x), TypeError, "out_dims"),
        (lambda x: func.grad(lambda a: (a * x).sum())(1.0), TypeError, "must be tensors"),
        (lambda x: func.vjp(kr.mul, x, 2), TypeError, "must be tensors"),
        (lambda x: func.grad(lambda a: (a.register_hook(str), a.sum())[1])(x), TypeError, "hook"),
        (lambda x: func.vmap(lambda a: a.item())(x), kr.Error, "per example"),
        (lambda x: func.hessian(lambda a: 1 // 0)(x), ZeroDivisionError, "zero"),
        (lambda x: forward_ad.make_dual(x, x), kr.Error, "dual_level"),
    ],
)
def test_misuse_is_named_and_leaves_nothing_behind(call, error, text):
    with pytest.raises(error, match=text):
        call(kr.ones(2))
    close(func.jacfwd(kr.square)(kr.ones(1)), [[2]])


def test_dual_tensors():
    with forward_ad.dual_level():
        y = forward_ad.make_dual(kr.tensor(3.0), kr.tensor(1.0)) ** 2
        close(forward_ad.unpack_dual(y).tangent, 6)
    assert forward_ad.unpack_dual(y).tangent is None


def test_a_scope_that_a_generator_leaves_open_ends_with_the_transform():
    def generate():
        with forward_ad.dual_level():
            yield

    suspended = generate()
    func.jvp(lambda x: next(suspended) or x, (kr.ones(1),), (kr.ones(1),))
    with pytest.raises(kr.Error, match="must end in the function"):
        next(suspended)
    close(func.jacfwd(kr.square)(kr.ones(1)), [[2]])


class Power(kr.autograd.Function):
    @staticmethod
    def forward(ctx, x, exponent):
        ctx.save_for_backward(x)
        ctx.exponent = exponent
        return x**exponent

    @staticmethod
    def backward(ctx, grad):
        (x,) = ctx.saved_tensors
        return grad * ctx.exponent * Power.apply(x, ctx.exponent - 1), None


def test_a_custom_function_works_under_transforms_and_passes_the_checks():
    close(func.vmap(func.hessian(lambda x: Power.apply(x, 3)))(kr.tensor([1.0, 2.0])), [6, 12])
    x = kr.rand(3, dtype=kr.float64).requires_grad_()
    assert kr.autograd.gradcheck(Power.apply, (x, 3))
    assert kr.autograd.gradgradcheck(Power.apply, (x, 3))


def test_a_custom_function_that_saves_its_result_is_freed():
    class Exp(kr.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            contexts.append(weakref.ref(ctx))
            result = x.exp()
            ctx.save_for_backward(result)
            return result

        @staticmethod
        def backward(ctx, grad):
            return grad * ctx.saved_tensors[0]

        @staticmethod
        def jvp(ctx, tangent):
            return tangent * 5

    contexts = []
    close(func.grad(func.grad(Exp.apply))(kr.tensor(0.0)), 1)
    close(func.jacfwd(Exp.apply)(kr.tensor(0.0)), 5)
    gc.collect()
    assert [context() for context in contexts] == [None, None]


def test_forward_mode_refuses_a_backward_that_it_cannot_differentiate():
    class Scale(kr.autograd.Function):
        @staticmethod
        def forward(ctx, x, backward):
            ctx.backward = backward
            return x * 2, x.argmax()

        @staticmethod
        def backward(ctx, grad, by_position):
            return ctx.backward(grad + by_position), None

    def slope(backward):
        return func.jacfwd(lambda x: Scale.apply(x, backward)[0])(kr.ones(1))

    close(slope(lambda grad: grad * 2), [[2]])
    close(slope(kr.zeros_like), [[0]])
    with pytest.raises(kr.Error, match="cannot be differentiated"):
        slope(lambda grad: grad.detach() * 2)


def test_results_that_would_share_memory_can_be_written_apart():
    class Twice(kr.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            return (x * 2,) * 2

        @staticmethod
        def backward(ctx, first, second):
            return (first + second) * 2

    x = kr.ones(1).requires_grad_()
    first, second = Twice.apply(x)
    (first.mul_(3) + second).backward()
    close(second, [2])
    close(x.grad, [8])


def test_hooks():
    x = kr.ones(1).requires_grad_()
    y = x * 3
    y.retain_grad()
    totals = []
    y.register_hook(lambda grad: grad * 100).remove()
    y.register_hook(lambda grad: grad * 2)
    y.register_node_prehook(lambda grads: [grads[0] * 5])
    y.register_node_hook(lambda inputs, outputs: None)
    x.register_post_accumulate_hook(totals.append)
    y.backward()
    close(y.grad, [2])
    close(totals[0], [30])


def test_saved_tensors_can_live_in_numpy():
    x = kr.tensor([1.0, 2.0]).requires_grad_()
    with kr.autograd.saved_tensors_hooks(lambda t: np.from_dlpack(t) * 10, kr.from_dlpack):
        y = (x * x).sum()
    y.backward()
    close(x.grad, [20, 40])


def test_checkpoint_calls_again_with_the_same_random_numbers():
    outputs = []

    def block(x, *, p):
        outputs.append(kr.dropout(x, p, True).exp())
        return {"y": outputs[-1]}

    x = kr.ones(64).requires_grad_()
    kr.autograd.checkpoint(block, x, p=0.5)["y"].sum().backward()
    first, second = (np.from_dlpack(output.detach()) for output in outputs)
    np.testing.assert_array_equal(first, second)
    close(x.grad, first * np.log(first))


def test_anomaly_mode_names_the_python_line():
    with kr.autograd.detect_anomaly():
        root = kr.zeros(1).requires_grad_().sqrt()
        with pytest.raises(kr.Error, match=r"backward of sqrt.*test_autograd.py:\d+"):
            (root * 0).backward()
    assert 'label="sqrt' in kr.autograd.to_graphviz(root)
