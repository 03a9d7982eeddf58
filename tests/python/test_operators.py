import threading
import time

import keyrail as kr
import numpy as np
import pytest


def test_functions_methods_and_symbols_agree():
    x = kr.tensor([1.0, 2.0])
    for result in kr.add(x, x, alpha=2), x.add(x, alpha=2), x + 2 * x, kr.mul(input=x, other=3):
        assert result.tolist() == [3, 6]


@pytest.mark.parametrize(
    "formula",
    [
        "x - y", "2 - x", "x / y", "2 / x", "x // y", "7 // x", "x % y", "7 % x", "x ** y",
        "2 ** x", "x @ y", "-x", "abs(-x)",
        "x < y", "2 <= x", "x == 2", "~(x > 1)", "(x > 1) & (y > 2)",
        "True ^ (x > 1)",
    ],
)  # fmt: skip
def test_symbols_follow_numpy(formula):
    arrays = {"x": np.array([1.0, 2.0, 3.0]), "y": np.array([3.0, 2.0, 4.0])}
    tensors = {name: kr.from_dlpack(array) for name, array in arrays.items()}
    np.testing.assert_allclose(eval(formula, tensors).numpy(), eval(formula, arrays))


def test_writing_forms_return_their_own_argument():
    x = kr.zeros(2)
    alias = x
    x += 1
    assert x is alias
    assert x.mul_(3) is x
    assert kr.add(x, 1, out=x) is x
    assert x.tolist() == [4, 4]


def test_sizes_may_be_given_one_by_one():
    assert kr.zeros(2, 3).shape == kr.zeros((2, 3)).shape == kr.zeros(6).view(2, -1).shape == (2, 3)


def test_factories_take_options():
    x = kr.ones(2, dtype=kr.float64, device="reference", requires_grad=True)
    assert (x.dtype, x.device, x.requires_grad) == (kr.float64, kr.Device("reference"), True)


def test_several_results_have_names():
    result = kr.tensor([[1, 5], [7, 2]]).max(1)
    assert (result.values.tolist(), result.indices.tolist()) == ([5, 7], [1, 0])


def test_a_number_stands_for_a_tensor_without_raising_its_dtype():
    small = kr.ones(2, dtype=kr.int8)
    assert kr.ops.call("add.Tensor", small, 2, alpha=2).dtype == kr.int8
    assert kr.ops.call("mul.Tensor", small, 0.5).dtype == kr.float32
    assert kr.maximum(kr.ones((), dtype=kr.float16), 2.5).dtype == kr.float16
    assert (kr.ones(2) * np.float32(2) + np.int64(1)).tolist() == [3, 3]


def test_every_operator_can_be_found_by_name():
    for name in kr.ops.names():
        assert callable(kr.ops.find(name))
    assert kr.ops.call("_local_scalar_dense", kr.tensor([3])) == 3


@pytest.mark.parametrize(
    ("statement", "kind", "words"),
    [
        (lambda x: x + kr.ones(3), ValueError, "add.Tensor"),
        (lambda x: x.sum(4), IndexError, "out of range"),
        (lambda x: x & x, TypeError, "bitwise_and"),
        (lambda x: x + "a", TypeError, "unsupported operand"),
        (lambda x: x.transpose(0), TypeError, "'dim1' is missing"),
        (lambda x: x.sum(dims=0), TypeError, "there is no parameter 'dims'"),
        (lambda x: x.view(1.5), TypeError, "must be int"),
        (lambda x: kr.cat([x, None]), TypeError, "must be Tensor"),
        (lambda x: x * 2**70, ValueError, "64 bits"),
        (lambda x: x.backward(), RuntimeError, "does not require grad"),
        (lambda x: bool(x), ValueError, "2 elements"),
        (lambda x: x.to("nowhere"), RuntimeError, "nowhere"),
        (lambda x: kr.empty(1 << 58), MemoryError, "cannot allocate"),
        (lambda x: kr.ops.call("ad.Tensor"), ValueError, "add.Tensor"),
        (lambda x: kr.tensor([[1], [1, 2]]), ValueError, "differ in length"),
        (lambda x: kr.tensor("text"), TypeError, "str"),
        (lambda x: kr.Tensor(), TypeError, "constructor"),
    ],
)
def test_errors_have_the_type_that_fits(statement, kind, words):
    with pytest.raises(kind, match=words):
        statement(kr.ones(2))


def test_a_list_that_holds_itself_is_refused():
    endless = []
    endless.append(endless)
    with pytest.raises(ValueError, match="nest"):
        kr.tensor(endless)


def test_long_work_releases_the_gil():
    x = kr.rand(2_000_000)
    ticks = []
    worker = threading.Thread(target=lambda: ticks.extend(["start", x.sort() and "end"]))
    count = 0
    worker.start()
    while worker.is_alive():
        count += 1
        time.sleep(0)
    assert ticks == ["start", "end"]
    assert count > 10


def test_a_function_in_a_class_is_no_method():
    class Net:
        activation = kr.relu

    assert Net().activation(kr.tensor([-1.0, 2.0])).tolist() == [0, 2]
