"""A mixture of experts, called as the experts of transformers are."""

from typing import Any

import torch

import mxkernels as mx

from ._linear import Linear


class _NoGradient(torch.autograd.Function):
    """Makes a backward pass fail, where it would otherwise leave the experts out in silence."""

    @staticmethod
    def forward(ctx: Any, y: torch.Tensor, *inputs: torch.Tensor) -> torch.Tensor:
        return y.clone()

    @staticmethod
    def backward(ctx: Any, *grads: torch.Tensor) -> None:
        raise NotImplementedError("a quantised layer of experts has no backward pass")


class Experts(torch.nn.Module):
    """mxkernels.expert_layer as a module, for inference.

    `up` and `down` hold the stacked weights and biases. The options of `up` apply to both.
    """

    def __init__(
        self,
        up: Linear,
        down: Linear,
        activation: mx.Activation = "swiglu",
        swiglu_limit: float | None = None,
    ) -> None:
        super().__init__()
        if up.hadamard != down.hadamard:
            raise ValueError(f"up has a rotation of {up.hadamard}, but down has {down.hadamard}")
        if up.hadamard and up.quantize is None:
            raise ValueError("rotated experts need quantize, which rotates their hidden values")
        self.up, self.down = up, down
        self.activation: mx.Activation = activation
        self.swiglu_limit = swiglu_limit

    def forward(
        self, x: torch.Tensor, experts: torch.Tensor, weights: torch.Tensor
    ) -> torch.Tensor:
        """Takes x as [tokens, width], and the experts and their weights as [tokens, choices]."""
        y: torch.Tensor = mx.expert_layer(
            x,
            experts,
            weights,
            self.up.weight,
            self.down.weight,
            quantize=self.up.quantize,
            hadamard=self.up.hadamard,
            up_bias=self.up.bias,
            down_bias=self.down.bias,
            activation=self.activation,
            swiglu_limit=self.swiglu_limit,
            accumulation=self.up.accumulation,
        )
        if torch.is_grad_enabled() and (x.requires_grad or weights.requires_grad):
            y = _NoGradient.apply(y, x, weights)
        return y
