"""Cases for operators.py: special functions, distributions, order statistics and scans."""

from functools import partial

import torch
from operator_cases import Arguments, Inputs
from torch import Tensor

CASES: dict[str, Arguments] = {}


def case(names: str, arguments: Arguments) -> None:
    CASES.update(dict.fromkeys(names.split(), arguments))


def repeating(x: Inputs) -> Tensor:
    """Floats among which each occurs many times."""
    return x.arrange(x.whole(below=x.n // 4 + 1).float())


def segments(reduce: str, x: Inputs) -> tuple[Tensor, str, dict[str, Tensor]]:
    return x.real(), reduce, {"lengths": torch.full([x.n // 4], 4)}


# Elementwise.
case(
    """celu deg2rad digamma erfc exp2 frac frexp.Tensor hardshrink i0 lgamma log_sigmoid rad2deg
    rrelu sinc softshrink special_erfcx special_i0e special_i1 special_i1e special_log_ndtr""",
    lambda x: (x.real(),),
)
case("erfinv logit special_entr special_ndtri", lambda x: (x.fraction(),))
case(
    """clamp_max.Tensor clamp_min.Tensor copysign.Tensor fmax fmin hypot logaddexp logaddexp2
    nextafter rsub.Tensor""",
    lambda x: (x.real(), x.real()),
)
case("special_xlog1py xlogy.Tensor", lambda x: (x.real(), x.positive()))
case("igamma igammac special_zeta", lambda x: (x.constant(low=1.1, high=9), x.positive()))
case("copysign.Scalar special_xlog1py.other_scalar xlogy.Scalar_Other", lambda x: (x.real(), 1.5))
case("special_zeta.other_scalar", lambda x: (x.constant(low=1.1, high=9), 1.5))
case(
    "special_xlog1py.self_scalar special_zeta.self_scalar xlogy.Scalar_Self",
    lambda x: (2.5, x.positive()),
)
case("polygamma", lambda x: (1, x.positive()))
case("polygamma:third", lambda x: (3, x.positive()))
case("mvlgamma", lambda x: (x.positive(), 3))
case("lerp.Tensor", lambda x: (x.real(), x.real(), x.fraction()))
case("round.decimals", lambda x: (x.real(), {"decimals": 2}))
case("threshold", lambda x: (x.real(), 0.5, 3))
case("prelu", lambda x: (x.image(), x.real(x.channels)))
case("fake_quantize_per_tensor_affine", lambda x: (x.real(), 0.01, 3, -128, 127))
case(
    "fake_quantize_per_channel_affine",
    lambda x: (x.real(), x.constant(x.n, low=0.01), x.whole(x.n, below=9).int(), 0, -128, 127),
)

# Distributions.
case("bernoulli_.float cauchy_ exponential_ log_normal_ random_", lambda x: (x.constant(),))
case("geometric_", lambda x: (x.constant(), 0.3))
case("random_.to", lambda x: (x.whole(), 1000))
case("random_.from", lambda x: (x.whole(), -(2**40), 2**40))
case("bernoulli_.Tensor", lambda x: (x.constant(), x.constant(low=0, high=1)))
case("normal.Tensor_Tensor", lambda x: (x.constant(), x.constant(low=1)))
case("normal.Tensor_float", lambda x: (x.constant(), 0.5))
case("normal.float_Tensor", lambda x: (0.5, x.constant(low=1)))
case("_standard_gamma poisson", lambda x: (x.real(low=0.1, high=9),))
case("poisson:large", lambda x: (x.constant(low=10, high=1000),))
case("rrelu:training", lambda x: (x.real(), 0.1, 0.3, True))

# Order statistics, scans and reductions.
case("median nanmedian nansum", lambda x: (x.real(),))
case(
    "cummax cummin logcumsumexp median.dim nanmedian.dim std_mean.correction",
    lambda x: (x.real(), 1),
)
case("cumprod", lambda x: (x.real(low=0.9, high=1.1), 1))
case("kthvalue", lambda x: (x.real(), x.n // 3))
case("sort.stable", lambda x: (x.real(), {"stable": True}))
case("mode _unique2 unique_consecutive", lambda x: (repeating(x),))
case("_unique2:counted", lambda x: (x.whole(), True, True, True))
case("unique_consecutive:counted", lambda x: (repeating(x), True, True))
case("unique_dim", lambda x: (repeating(x), 0))
case("masked_select", lambda x: (x.real(), x.mask()))
case("segment_reduce", partial(segments, "sum"))
case("segment_reduce:prod", partial(segments, "prod"))
case("segment_reduce:max", partial(segments, "max"))
case(
    "segment_reduce:vector",
    lambda x: (x.real(x.n * x.n), "mean", {"lengths": torch.full([x.n], x.n)}),
)
