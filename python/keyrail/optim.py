"""Update rules, with PyTorch's options and defaults."""

from keyrail._native import SGD, Adam, AdamW, Optimizer

__all__ = ["SGD", "Adam", "AdamW", "Optimizer"]
