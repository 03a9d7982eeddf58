import gc
import random
import weakref

import keyrail as kr
import numpy as np
import pytest


@pytest.mark.parametrize("name", ["bool", "uint8", "int16", "int64", "float16", "float64"])
def test_memory_is_shared_both_ways(name):
    array = np.zeros((2, 3), dtype=name)
    tensor = kr.from_dlpack(array.T[1:])
    assert (tensor.dtype, tensor.stride()) == (getattr(kr, name), (1, 3))
    tensor.fill_(1)
    assert array.tolist() == [[0, 1, 1], [0, 1, 1]]
    np.from_dlpack(tensor)[0, 1] = 0
    assert array[1, 1] == 0


def test_shared_memory_lives_as_long_as_either_side():
    array = np.ones(4)
    watch = weakref.ref(array)
    back = np.from_dlpack(kr.from_dlpack(array)[2:])
    del array
    gc.collect()
    assert watch() is not None
    assert back.tolist() == [1, 1]
    del back
    gc.collect()
    assert watch() is None


def test_arrays_that_cannot_be_shared_are_copied():
    array = np.arange(3.0)
    assert kr.from_dlpack(array[::-1]).tolist() == [2, 1, 0]
    array.flags.writeable = False
    kr.from_dlpack(array).zero_()
    assert array.tolist() == [0, 1, 2]


def test_what_cannot_cross_is_refused():
    with pytest.raises(BufferError, match="detach"):
        np.from_dlpack(kr.ones(1, requires_grad=True))
    with pytest.raises(BufferError, match="host memory"):
        kr.ones(1, device="reference").__dlpack__()
    with pytest.raises(TypeError, match="dtype"):
        kr.from_dlpack(np.ones(1, dtype=np.uint32))


def test_tensor_copies_its_data():
    array = np.arange(2)
    tensor = kr.tensor(array, dtype=kr.float32)
    array[0] = 9
    assert tensor.tolist() == [0, 1]
    assert [kr.tensor(data).dtype for data in (True, [1], [(1, 2.5)])] == [
        kr.bool,
        kr.int64,
        kr.float32,
    ]
    assert kr.tensor([[], []]).shape == (2, 0)


def test_python_protocols():
    x = kr.arange(6).view(3, 2)
    assert len(x) == 3
    assert [row.tolist() for row in x] == x.tolist()
    assert (int(x[1, 1]), float(x[1, 1]), "abcd"[x[1, 1]], f"{x[1, 1]:03}") == (3, 3.0, "d", "003")
    assert x in {x}
    assert np.asarray(x.T).shape == (2, 3)


def subscript(rng, size):
    return rng.choice(
        [
            slice(rng.randint(-6, 6), rng.choice([None, rng.randint(-6, 6)]), rng.randint(1, 3)),
            slice(None),
            [rng.randrange(-size, size) for _ in range(2)],
            np.array([[rng.randrange(size)] for _ in range(3)]),
            np.arange(size) == rng.randrange(size),
        ]
    )


def test_subscripts_follow_numpy():
    rng = random.Random(0)
    for _ in range(500):
        array = np.arange(60.0).reshape(3, 4, 5)
        tensor = kr.tensor(array)
        key = [subscript(rng, size) for size in array.shape[: rng.randint(1, 3)]]
        key.insert(rng.randint(0, len(key)), None)
        key = tuple(key)
        assert tensor[key].shape == array[key].shape, key
        assert tensor[key].tolist() == array[key].tolist(), key
        tensor[key] = array[key] = -1
        assert tensor.tolist() == array.tolist(), key


def test_simple_subscripts_give_views():
    x = kr.zeros(2, 3)
    x[-1, ..., 1:][0] = 5
    x[0] = [1, 2, 3]
    x[x > 4] += 1
    assert x.tolist() == [[1, 2, 3], [0, 6, 0]]
    assert x[[]].shape == (0, 3)
    for key in (2, 0.5, (0, 0, 0), [5]):
        with pytest.raises(IndexError):
            x[key]
