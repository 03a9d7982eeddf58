"""More calls for operators.py: rearranging, vision, losses and recurrent layers."""

from typing import Any

import torch
from operator_cases import MEAN, POOLING, Arguments, Inputs, aten
from torch import Tensor

CASES: dict[str, Arguments] = {}


def case(names: str, arguments: Arguments) -> None:
    CASES.update(dict.fromkeys(names.split(), arguments))


# Rearranging.
case("diag_embed", lambda x: (x.real(x.channels, 4 * x.side),))
case("diagonal_scatter", lambda x: (x.real(), x.real(x.n)))
case(
    "as_strided_scatter",
    lambda x: (x.dense(*x.square), x.real(x.n // 2, x.n // 2), [x.n // 2] * 2, [x.n, 1]),
)
case("block_diag", lambda x: ([x.real(x.n // 4, x.n // 4) for _ in range(4)],))
case("rot90 trace", lambda x: (x.real(),))
case("unfold", lambda x: (x.real(), 1, 4, 2))
case("take", lambda x: (x.real(), x.whole(below=x.n * x.n)))
case("put", lambda x: (x.real(), x.whole(below=x.n * x.n), x.real()))
case("index_fill.int_Scalar", lambda x: (x.real(), 0, x.whole(x.n // 2), 0.5))
case("index_fill.int_Tensor", lambda x: (x.real(), 1, x.whole(x.n // 2), x.number()))
case("index_reduce", lambda x: (x.real(), 0, x.whole(x.n), x.real(), "amax"))
case("channel_shuffle pixel_shuffle pixel_unshuffle", lambda x: (x.image(), 2))


# Vision.
def scaled(x: Inputs, rank: int, factor: float = 1.5) -> tuple[Any, ...]:
    return (x.image(rank), [int(factor * side) for side in x.spatial(rank)[2:]])


def fractional_pool(x: Inputs, rank: int) -> tuple[Any, ...]:
    image, output_size = scaled(x, rank, 0.7)
    return (image, [2] * rank, output_size, torch.rand(x.batch, x.channels, rank))


def unpool(x: Inputs, rank: int) -> tuple[Any, ...]:
    pool = aten.max_pool2d_with_indices if rank == 2 else aten.max_pool3d_with_indices
    pooled, indices = pool(x.constant(*x.spatial(rank)), [2] * rank)
    return (x.gradient(pooled), x.arrange(indices), x.spatial(rank)[2:])


case("upsample_nearest1d _upsample_nearest_exact1d", lambda x: scaled(x, 1))
case("upsample_nearest2d _upsample_nearest_exact2d", lambda x: scaled(x, 2))
case("upsample_nearest3d _upsample_nearest_exact3d", lambda x: scaled(x, 3))
case("upsample_linear1d", lambda x: (*scaled(x, 1), False))
case("upsample_bicubic2d upsample_bilinear2d", lambda x: (*scaled(x, 2), False))
case("upsample_trilinear3d", lambda x: (*scaled(x, 3), False))
case("_upsample_bicubic2d_aa _upsample_bilinear2d_aa", lambda x: (*scaled(x, 2, 0.6), False))
case(
    "_upsample_bilinear2d_aa:rgb",
    lambda x: (x.real(2, 3, x.n // 2, x.n // 2), [x.n // 5 + 1] * 2, False),
)
case("adaptive_max_pool1d", lambda x: scaled(x, 1, 0.3))
case("adaptive_max_pool2d", lambda x: scaled(x, 2, 0.3))
case("adaptive_max_pool3d", lambda x: scaled(x, 3, 0.3))
case("fractional_max_pool2d", lambda x: fractional_pool(x, 2))
case("fractional_max_pool3d", lambda x: fractional_pool(x, 3))
case("max_pool1d_with_indices", lambda x: (x.image(1), [3], [2]))
case("max_pool3d", lambda x: (x.image(3), [2, 2, 2]))
case("max_unpool2d", lambda x: unpool(x, 2))
case("max_unpool3d", lambda x: (*unpool(x, 3), [2] * 3, [0] * 3))
case(
    "affine_grid_generator",
    lambda x: (x.real(x.batch, 2, 3), [x.batch, 3, x.n // 6 + 2, x.n // 6 + 2], False),
)
case(
    "grid_sampler_2d:rgb",
    lambda x: (
        x.real(4, 3, x.n // 4 + 2, x.n // 4 + 2),
        x.real(4, x.n // 4 + 2, x.n // 4 + 2, 2, low=-1, high=1),
        *(0, 0, False),
    ),
)
case(
    "grid_sampler_3d",
    lambda x: (x.image(3), x.real(x.batch, *x.spatial(3)[2:], 3, low=-1, high=1), 0, 0, False),
)
case("im2col", lambda x: (x.image(), [3, 3], [1, 1], POOLING[2], POOLING[1]))
case("replication_pad1d", lambda x: (x.image(1), [2] * 2))
case("conv_transpose1d", lambda x: (x.image(1), x.kernel(1), x.real(x.channels)))
case("conv_transpose2d.input", lambda x: (x.image(), x.kernel(), x.real(x.channels), [2, 2]))
case("conv_transpose3d.input", lambda x: (x.image(3), x.kernel(3), x.real(x.channels)))
case("instance_norm", lambda x: (x.image(), *x.affine(), None, None, True, 0.1, 1e-5, False))


# Losses, weights and distances.
def ctc(x: Inputs) -> tuple[Any, ...]:
    steps, labels = x.n // 2 + 2, x.side
    return (
        x.real(steps, x.batch, 2 * x.channels, low=-6, high=-3),
        x.whole(x.batch, labels // 2, below=x.channels) + 1,
        *(torch.full([x.batch], length) for length in (steps, labels // 2)),
        MEAN,
    )


def few_labels(x: Inputs) -> Tensor:
    return x.arrange(torch.where(torch.arange(x.n) < 3, x.whole(), -1))


case("huber_loss smooth_l1_loss", lambda x: (x.real(), x.real(), MEAN))
case("soft_margin_loss", lambda x: (x.real(), x.arrange(x.constant().sign()), MEAN))
case("multi_margin_loss", lambda x: (x.real(), x.whole(x.n), MEAN))
case("multilabel_margin_loss", lambda x: (x.real(), few_labels(x), MEAN))
case("nll_loss2d", lambda x: (x.image(), x.whole(x.batch, x.side, x.side, below=x.channels), MEAN))
case("ctc_loss.Tensor", ctc)
case(
    "bilinear",
    lambda x: (
        *(x.real(x.n // 4, x.channels) for _ in range(2)),
        x.real(x.side, x.channels, x.channels),
        x.real(x.side),
    ),
)
case("_weight_norm", lambda x: (x.dense(*x.square), x.dense(x.n, 1)))
case("renorm", lambda x: (x.real(), 2, 0, 1.0))
case("embedding_renorm_", lambda x: (x.real(), x.whole(x.n // 2), 1.0, 2.0))
case("cdist", lambda x: (x.real(x.n, x.side), x.real(x.n, x.side)))


# Recurrent layers.
def weights(x: Inputs, gates: int) -> list[Tensor]:
    width = 2 * x.channels
    matrices = [x.real(gates * width, width, low=-0.1, high=0.1) for _ in range(2)]
    return matrices + x.affine(gates * width)


def features(x: Inputs, *shape: int) -> Tensor:
    return x.real(*shape, 2 * x.channels)


def lengths(x: Inputs) -> Tensor:
    return torch.linspace(x.side, x.side // 2, x.batch).long()


def packed(x: Inputs) -> tuple[Tensor, Tensor]:
    batch_sizes = (lengths(x) > torch.arange(x.side).unsqueeze(1)).sum(1)
    return features(x, int(batch_sizes.sum())), batch_sizes


def states(x: Inputs, *shape: int) -> list[Tensor]:
    return [features(x, *shape) for _ in range(2)]


ONE_LAYER = (True, 1, 0.0, True, False)
case("gru_cell", lambda x: (*states(x, x.n), *weights(x, 3)))
case("lstm_cell", lambda x: (features(x, x.n), states(x, x.n), *weights(x, 4)))
case(
    "lstm.input",
    lambda x: (
        *(features(x, x.side, x.batch), states(x, 1, x.batch), weights(x, 4)),
        *(*ONE_LAYER, False),
    ),
)
case("lstm.data", lambda x: (*packed(x), states(x, 1, x.batch), weights(x, 4), *ONE_LAYER))
case("gru.data", lambda x: (*packed(x), features(x, 1, x.batch), weights(x, 3), *ONE_LAYER))
case("_pack_padded_sequence", lambda x: (features(x, x.side, x.batch), lengths(x), False))
case("_pad_packed_sequence", lambda x: (*packed(x), False, 0.0, 0))
