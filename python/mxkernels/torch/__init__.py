"""Layers for PyTorch, and whole models of transformers."""

from ._linear import Linear
from ._load import load_model
from ._quantize import quantize_model

__all__ = ["Linear", "load_model", "quantize_model"]
