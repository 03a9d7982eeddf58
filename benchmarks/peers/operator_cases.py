"""The calls that operators.py times: for each operator, its arguments as a function of `Inputs`.

A dict at the end holds keyword arguments, and a colon in a name sets a further case apart. Large
inputs have about a million elements.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

aten = torch.ops.aten


class Inputs:
    """Makes tensors of one size and layout, and lists those that may be differentiated."""

    def __init__(self, large: bool, layout: str) -> None:
        self.layout = layout
        self.has_other_layout = False
        self.variables: list[Tensor] = []
        self.n = 1024 if large else 4
        self.square = [self.n, self.n]
        self.batch, self.channels, self.side = (16, 64, 32) if large else (2, 4, 4)

    def arrange(self, tensor: Tensor) -> Tensor:
        """Sliced is every second element of longer rows. A transposed image is channels last."""
        if self.layout == "contiguous" or tensor.dim() < 2:
            return tensor
        self.has_other_layout = True
        if self.layout == "sliced":
            return tensor.repeat_interleave(2, -1)[..., ::2].detach()
        inner = 1 if tensor.dim() > 3 else -2
        return tensor.movedim(inner, -1).contiguous().movedim(-1, inner)

    def constant(self, *shape: int, low: float = -2, high: float = 2) -> Tensor:
        return self.arrange(torch.empty(shape or self.square).uniform_(low, high))

    def real(self, *shape: int, low: float = -2, high: float = 2) -> Tensor:
        self.variables.append(self.constant(*shape, low=low, high=high))
        return self.variables[-1]

    def dense(self, *shape: int) -> Tensor:
        """For an operator that PyTorch has in no other layout."""
        self.variables.append(torch.randn(shape))
        return self.variables[-1]

    def positive(self) -> Tensor:
        return self.real(low=1.1, high=4)

    def fraction(self) -> Tensor:
        return self.real(low=0.05, high=0.95)

    def number(self) -> Tensor:
        return torch.tensor(0.5)

    def whole(self, *shape: int, below: int = 0) -> Tensor:
        return self.arrange(torch.randint(below or self.n, shape or self.square))

    def mask(self) -> Tensor:
        return self.constant() > 0

    def spatial(self, rank: int) -> list[int]:
        """The shape of a batch of signals, images or volumes."""
        sides = [[self.side**2], [self.side] * 2, [max(self.side // 3, 4)] * 3][rank - 1]
        return [self.batch, self.channels, *sides]

    def image(self, rank: int = 2) -> Tensor:
        return self.real(*self.spatial(rank))

    def kernel(self, rank: int = 2) -> Tensor:
        return self.real(self.channels, self.channels, *[3] * rank)

    def affine(self, size: int = 0) -> list[Tensor]:
        return [self.real(size or self.channels) for _ in range(2)]

    def running(self) -> list[Tensor]:
        return [self.constant(self.channels, low=1) for _ in range(2)]

    def matrices(self) -> Tensor:
        return self.real(self.batch, self.n // 4 + 2, self.n // 4 + 2)

    def gradient(self, result: Tensor) -> Tensor:
        return self.real(*result.shape)


Arguments = Callable[[Inputs], tuple[Any, ...]]
CASES: dict[str, Arguments] = {}


def case(names: str, arguments: Arguments) -> None:
    CASES.update(dict.fromkeys(names.split(), arguments))


# Elementwise.
case(
    """abs asinh atan ceil clone cos cosh elu erf exp expm1 floor gelu glu hardsigmoid hardswish
    hardtanh isfinite isinf isnan leaky_relu mish nan_to_num neg relu round sigmoid sign silu sin
    sinh softplus square tan tanh tril triu trunc""",
    lambda x: (x.real(),),
)
case("acosh log log10 log1p log2 reciprocal rsqrt sqrt", lambda x: (x.positive(),))
case("acos asin atanh", lambda x: (x.fraction(),))
case(
    """add.Tensor atan2 copy copy_ eq.Tensor ge.Tensor gt.Tensor le.Tensor lt.Tensor maximum minimum
    mul.Tensor ne.Tensor sub.Tensor""",
    lambda x: (x.real(), x.real()),
)
case("div.Tensor floor_divide fmod.Tensor remainder.Tensor", lambda x: (x.real(), x.positive()))
case(
    """add.Scalar clamp_max clamp_min div.Scalar eq.Scalar fill.Scalar fmod.Scalar full_like
    ge.Scalar gt.Scalar le.Scalar lt.Scalar mul.Scalar ne.Scalar remainder.Scalar rsub.Scalar
    sub.Scalar""",
    lambda x: (x.real(), 0.7),
)
case("div.Tensor_mode", lambda x: (x.real(), x.positive(), {"rounding_mode": "floor"}))
case("div.Scalar_mode", lambda x: (x.real(), 0.7, {"rounding_mode": "trunc"}))
case("pow.Tensor_Tensor", lambda x: (x.positive(), x.real()))
case("pow.Tensor_Scalar", lambda x: (x.positive(), 1.7))
case("pow.Scalar", lambda x: (1.7, x.real()))
case("pow.Tensor_Tensor:int64", lambda x: (x.whole(below=9), x.whole(below=9)))
case("pow.Tensor_Scalar:int64", lambda x: (x.whole(), 5))
case("addcdiv addcmul", lambda x: (x.real(), x.real(), x.positive(), {"value": 0.3}))
case("lerp.Scalar", lambda x: (x.real(), x.real(), 0.3))
case("clamp", lambda x: (x.real(), -1, 1))
case("clamp.Tensor", lambda x: (x.real(), x.real(), x.positive()))
case("logical_and logical_or logical_xor", lambda x: (x.mask(), x.mask()))
case("logical_not", lambda x: (x.mask(),))
case("bitwise_and.Tensor bitwise_or.Tensor bitwise_xor.Tensor", lambda x: (x.whole(), x.whole()))
case("bitwise_and.Scalar bitwise_or.Scalar bitwise_xor.Scalar", lambda x: (x.whole(), 21))
case("bitwise_not", lambda x: (x.whole(),))
case("where.self", lambda x: (x.mask(), x.real(), x.real()))
case("masked_fill.Scalar", lambda x: (x.real(), x.mask(), 0.5))
case("masked_fill.Tensor", lambda x: (x.real(), x.mask(), x.number()))
case("fill.Tensor", lambda x: (x.real(), x.number()))
case("_to_copy", lambda x: (x.real(), {"dtype": torch.float64}))
case("_local_scalar_dense", lambda x: (x.number(),))

# Reductions, scans and sorting.
case("max mean min sum", lambda x: (x.real(),))
case("prod", lambda x: (x.real(low=0.999, high=1.001),))
case("prod.dim_int", lambda x: (x.real(low=0.9, high=1.1), 1))
case("all any nonzero", lambda x: (x.mask(),))
case("all.dim any.dim", lambda x: (x.mask(), 1))
case("any.dims", lambda x: (x.mask(), [0]))
case(
    """amax amin flip logsumexp mean.dim std.correction sum.dim_IntList var.correction var.dim
    var_mean.correction""",
    lambda x: (x.real(), [1]),
)
case("argmax argmin argsort cumsum max.dim min.dim sort", lambda x: (x.real(), 1))
case("linalg_vector_norm", lambda x: (x.real(), 2, [1]))
case("topk", lambda x: (x.real(), max(x.n // 64, 2)))

# Views and shapes.
case("alias diagonal flatten.using_ints squeeze t unbind.int", lambda x: (x.real(),))
case("squeeze.dim unsqueeze", lambda x: (x.real(), 1))
case("squeeze.dims", lambda x: (x.real(), [0, 1]))
case("chunk split.Tensor", lambda x: (x.real(), round(x.n**0.5)))
case("split_with_sizes", lambda x: (x.real(), [1, x.n - 1], 1))
case("select.int transpose.int", lambda x: (x.real(), 1, 0))
case("narrow slice.Tensor", lambda x: (x.real(), 1, 1, x.n // 2))
case("permute", lambda x: (x.real(), [1, 0]))
case("expand", lambda x: (x.real(), [2, *x.square]))
case("view", lambda x: (x.real(), [2, x.n // 2, x.n]))
case("reshape", lambda x: (x.real(), [x.n // 2, -1]))
case("as_strided", lambda x: (x.real(), [x.n // 2, x.n], [x.n, 1]))
case("resize_", lambda x: (x.real(), [x.n * x.n]))
case("cat stack", lambda x: ([x.real(), x.real()], 1))
case("repeat", lambda x: (x.real(), [2, 2]))
case("repeat_interleave.self_int", lambda x: (x.real(), 2, 1))
case("roll", lambda x: (x.real(), [3], [1]))
case("select_scatter", lambda x: (x.real(), x.real(x.n), 1, 0))
case("slice_scatter", lambda x: (x.real(), x.real(x.n, x.n // 2), 1, 0, x.n // 2))

# Creation and random numbers.
case("empty.memory_format ones rand randn zeros", lambda x: (x.square,))
case("empty_strided", lambda x: (x.square, [1, x.n]))
case("full", lambda x: (x.square, 0.5))
case("scalar_tensor", lambda x: (0.5,))
case("eye", lambda x: (x.n,))
case("arange randperm", lambda x: (x.n * x.n,))
case("arange.start_step", lambda x: (0.0, x.n * x.n / 2, 0.5))
case("linspace", lambda x: (0, 1, x.n * x.n))
case("normal_ ones_like uniform_ zero_ zeros_like", lambda x: (x.real(),))
case("randint", lambda x: (1000, x.square))
case("bernoulli", lambda x: (x.fraction(),))
case("multinomial", lambda x: (x.fraction(), 2))
case("dropout native_dropout", lambda x: (x.real(), 0.25, True))

# Indexing.
case("gather", lambda x: (x.real(), 1, x.whole()))
case("scatter.src scatter_add", lambda x: (x.real(), 1, x.whole(), x.real()))
case("scatter.value", lambda x: (x.real(), 1, x.whole(), 0.5))
case("scatter_reduce.two", lambda x: (x.real(), 1, x.whole(), x.real(), "amax"))
case("index_select", lambda x: (x.real(), 0, x.whole(x.n)))
case("index_add index_copy", lambda x: (x.real(), 0, torch.randperm(x.n), x.real()))
case("index.Tensor", lambda x: (x.real(), [x.whole(), x.whole()]))
case("index.Tensor:rows", lambda x: (x.real(), [x.whole(x.n)]))
case("index.Tensor:mask", lambda x: (x.real(), [x.mask()]))
case("index_put", lambda x: (x.real(), [x.whole(), x.whole()], x.real()))
case("masked_scatter", lambda x: (x.real(), x.mask(), x.real()))
case("searchsorted.Tensor", lambda x: (x.arrange(x.constant().sort().values), x.constant()))
case("one_hot", lambda x: (x.whole(x.n), x.n))

# Products and distances.
case("matmul mm", lambda x: (x.real(), x.real()))
case("addmm", lambda x: (x.real(x.n), x.real(), x.real()))
case("linear", lambda x: (x.real(), x.real(), x.real(x.n)))
case("bmm", lambda x: (x.matrices(), x.matrices()))
case("baddbmm", lambda x: (x.matrices(), x.matrices(), x.matrices()))
case("einsum", lambda x: ("bij,bkj->bik", [x.matrices(), x.matrices()]))
case("mv", lambda x: (x.real(), x.real(x.n)))
case("dot", lambda x: (x.real(x.n * x.n), x.real(x.n * x.n)))
case("_cdist_forward", lambda x: (x.real(x.n // 2, x.side), x.real(x.n // 2, x.side), 1.0, None))
case("_pdist_forward", lambda x: (x.dense(x.n // 2, x.side),))
case(
    "scaled_dot_product_attention",
    lambda x: tuple(x.real(2, 4, x.n // 2, x.channels) for _ in range(3)),
)

# Windows.
CONVOLUTION = ([1, 1], [1, 1], [1, 1], False, [0, 0], 1)
POOLING = ([3, 3], [2, 2], [1, 1])


def max_pool_backward(x: Inputs) -> tuple[Any, ...]:
    image = x.image()
    pooled, indices = aten.max_pool2d_with_indices(image, *POOLING)
    return (x.gradient(pooled), image, *POOLING, [1, 1], False, indices)


def average_pool_backward(x: Inputs) -> tuple[Any, ...]:
    image = x.image()
    return (x.gradient(aten.avg_pool2d(image, *POOLING)), image, *POOLING, False, True, None)


case("conv1d", lambda x: (x.image(1), x.kernel(1), x.real(x.channels)))
case("conv2d", lambda x: (x.image(), x.kernel(), x.real(x.channels)))
case("conv3d", lambda x: (x.image(3), x.kernel(3), x.real(x.channels)))
case("convolution", lambda x: (x.image(), x.kernel(), None, *CONVOLUTION))
case(
    "convolution_backward",
    lambda x: (x.image(), x.image(), x.kernel(), [x.channels], *CONVOLUTION, [True] * 3),
)
case("avg_pool1d", lambda x: (x.image(1), [3], [2], [1]))
case("avg_pool2d max_pool2d max_pool2d_with_indices", lambda x: (x.image(), *POOLING))
case("avg_pool3d max_pool3d_with_indices", lambda x: (x.image(3), [2, 2, 2]))
case("avg_pool2d_backward", average_pool_backward)
case("max_pool2d_with_indices_backward", max_pool_backward)
case("adaptive_avg_pool1d", lambda x: (x.image(1), [x.side + 1]))
case("_adaptive_avg_pool2d", lambda x: (x.image(), [7, 7]))
case("_adaptive_avg_pool3d", lambda x: (x.image(3), [3, 3, 3]))
case("_adaptive_avg_pool2d_backward", lambda x: (x.real(x.batch, x.channels, 7, 7), x.image()))
case(
    "col2im",
    lambda x: (
        x.real(x.batch, 9 * x.channels // 4, x.side**2),
        *([x.side] * 2, [3, 3], [1, 1], [1, 1], [1, 1]),
    ),
)
case("reflection_pad1d", lambda x: (x.image(1), [2] * 2))
case("constant_pad_nd pad reflection_pad2d replication_pad2d", lambda x: (x.image(), [2] * 4))
case("reflection_pad3d replication_pad3d", lambda x: (x.image(3), [1] * 6))
case("upsample_nearest2d.vec", lambda x: (x.image(), None, [2.0, 2.0]))
case("upsample_bilinear2d.vec", lambda x: (x.image(), None, False, [2.0, 2.0]))
case(
    "grid_sampler_2d",
    lambda x: (x.image(), x.real(x.batch, x.side, x.side, 2, low=-1, high=1), 0, 0, False),
)


# Norms.
def group_sizes(x: Inputs) -> list[int]:
    return [x.batch, x.channels, x.side**2, x.channels // 2]


def group_norm_backward(x: Inputs) -> tuple[Any, ...]:
    image, weight = x.image(), x.real(x.channels)
    _, mean, rstd = aten.native_group_norm(image, weight, None, *group_sizes(x), 1e-5)
    return (x.image(), image, mean, rstd, weight, *group_sizes(x), [True] * 3)


def layer_norm_backward(x: Inputs) -> tuple[Any, ...]:
    rows, affine = x.real(), x.affine(x.n)
    _, mean, rstd = aten.native_layer_norm(rows, [x.n], *affine, 1e-5)
    return (x.real(), rows, [x.n], mean, rstd, *affine, [True] * 3)


case("batch_norm", lambda x: (x.image(), *x.affine(), *x.running(), True, 0.1, 1e-5, False))
case("_native_batch_norm_legit", lambda x: (x.image(), *x.affine(), *x.running(), True, 0.1, 1e-5))
case("_native_batch_norm_legit.no_stats", lambda x: (x.image(), *x.affine(), True, 0.1, 1e-5))
case(
    "_native_batch_norm_legit_no_training",
    lambda x: (x.image(), *x.affine(), *x.running(), 0.1, 1e-5),
)
case("group_norm", lambda x: (x.image(), x.channels // 2, *x.affine()))
case("native_group_norm", lambda x: (x.image(), *x.affine(), *group_sizes(x), 1e-5))
case("native_group_norm_backward", group_norm_backward)
case("layer_norm native_layer_norm", lambda x: (x.real(), [x.n], *x.affine(x.n), 1e-5))
case("native_layer_norm_backward", layer_norm_backward)
case("rms_norm", lambda x: (x.real(), [x.n], x.real(x.n)))
case("log_softmax.int softmax.int", lambda x: (x.real(), 1))
case("_log_softmax _softmax", lambda x: (x.real(), 1, False))


# Losses, embeddings and recurrence.
def gru(x: Inputs) -> tuple[Any, ...]:
    width = 2 * x.channels
    weights = [x.real(3 * width, width, low=-0.1, high=0.1) for _ in range(2)]
    sequence, state = x.real(x.side, x.batch, width), x.real(1, x.batch, width)
    return (sequence, state, weights + x.affine(3 * width), True, 1, 0.0, True, False, False)


MEAN = {"reduction": 1}
case("mse_loss", lambda x: (x.real(), x.real(), MEAN))
case(
    "binary_cross_entropy binary_cross_entropy_with_logits",
    lambda x: (x.fraction(), x.constant(low=0, high=1), MEAN),
)
case("cross_entropy_loss nll_loss", lambda x: (x.real(), x.whole(x.n), MEAN))
case("embedding", lambda x: (x.real(), x.whole(x.n)))
case("embedding_dense_backward", lambda x: (x.real(), x.whole(x.n), x.n, -1, False))
case("_embedding_bag", lambda x: (x.real(), x.whole(4 * x.n), torch.arange(0, 4 * x.n, 8)))
case("gru.input", gru)
