"""Replaces the linear layers of a model that is in memory."""

import torch

import mxkernels as mx

from ._linear import Linear


def weight_of(layer: torch.nn.Module) -> torch.Tensor | None:
    """A linear layer's weight as [out, in], or None for any other module."""
    # Not a subclass, whose parent may read its weight rather than call it.
    if type(layer) is torch.nn.Linear:
        return layer.weight.detach()
    if type(layer).__name__ == "Conv1D" and hasattr(layer, "nf"):  # GPT-2's
        return layer.get_parameter("weight").detach().T
    return None


def quantize_model(
    model: torch.nn.Module,
    format: mx.Format = "mxfp4",
    *,
    quantize: mx.Format | None = None,
    hadamard: int = 0,
    accumulation: mx.Accumulation = "fp32",
    keep: tuple[str, ...] = ("lm_head",),
) -> None:
    """Quantises a model's linear layers in place, with no calibration.

    It leaves those whose own name or whole name is in `keep`. The other options are Linear's.
    """
    for name in [name for name, _ in model.named_modules(remove_duplicate=False) if name]:
        layer = model.get_submodule(name)
        weight = weight_of(layer)
        if weight is not None and name not in keep and name.rpartition(".")[2] not in keep:
            matrix = mx.quantize(weight, format, hadamard=hadamard)
            bias = getattr(layer, "bias", None)
            model.set_submodule(
                name,
                Linear(
                    matrix, bias, quantize=quantize, hadamard=hadamard, accumulation=accumulation
                ),
            )
