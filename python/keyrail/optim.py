"""Update rules, learning-rate schedules and clipping, with PyTorch's options and defaults."""

from keyrail._native import (
    SGD,
    Adam,
    AdamW,
    CosineAnnealingLR,
    ExponentialLR,
    LinearLR,
    MultiStepLR,
    OneCycleLR,
    Optimizer,
    ReduceLROnPlateau,
    Schedule,
    StepLR,
    StepSchedule,
    clip_grad_norm_,
    clip_grad_value_,
)

__all__ = [
    "SGD",
    "Adam",
    "AdamW",
    "CosineAnnealingLR",
    "ExponentialLR",
    "LinearLR",
    "MultiStepLR",
    "OneCycleLR",
    "Optimizer",
    "ReduceLROnPlateau",
    "Schedule",
    "StepLR",
    "StepSchedule",
    "clip_grad_norm_",
    "clip_grad_value_",
]
