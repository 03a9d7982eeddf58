import keyrail as kr
import numpy as np
import pytest


def test_complex_numbers_cross_the_boundary():
    z = kr.tensor([1 + 2j, 3])
    assert (z.dtype, z.is_complex()) == (kr.complex64, True)
    assert (z * 1j).tolist() == [-2 + 1j, 3j]
    assert complex(z[0]) == z[0].item() == 1 + 2j
    assert (z.real.tolist(), z.imag.tolist()) == ([1, 3], [2, 0])
    array = np.zeros(2, dtype=np.complex128)
    kr.from_dlpack(array).add_(z)
    assert array.tolist() == z.numpy().tolist()
    with pytest.raises(TypeError):
        z.narrow(0, 1j, 1)


def test_factors_and_transforms_agree_with_numpy():
    array = np.random.default_rng(0).normal(size=(3, 6, 6))
    x = kr.tensor(array)
    np.testing.assert_allclose(kr.linalg_inv(x), np.linalg.inv(array), rtol=1e-9)
    np.testing.assert_allclose(kr.linalg_svd(x).S, np.linalg.svd(array).S)
    np.testing.assert_allclose(kr.fft_rfft2(x), np.fft.rfft2(array), atol=1e-12)


def test_autocast_lasts_for_its_block():
    x = kr.ones(2, 2)
    with kr.autocast():
        assert (x @ x).dtype == kr.bfloat16
        with kr.autocast(enabled=False):
            assert (x @ x).dtype == kr.float32
    assert (x @ x).dtype == kr.float32
