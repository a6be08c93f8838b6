"""A linear layer whose weight is a Matrix."""

from collections.abc import Callable
from typing import Any, Self

import torch

import mxkernels as mx


class _Product(torch.autograd.Function):
    """x @ W.T + bias, or x @ W. Each is the other's backward pass, so gradients have gradients."""

    @staticmethod
    def forward(
        ctx: Any,
        x: torch.Tensor,
        bias: torch.Tensor | None,
        layer: "Linear",
        quantize: mx.Format | None,
        is_transposed: bool,
    ) -> torch.Tensor:
        ctx.layer, ctx.is_transposed = layer, is_transposed
        if is_transposed:
            return layer._multiply_transposed(x)
        return layer._multiply(x, bias, quantize)

    @staticmethod
    def backward(ctx: Any, *grads: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        grad = grads[0].contiguous()  # that of a sum has strides of 0
        grad_x = grad_bias = None
        if ctx.needs_input_grad[0]:
            grad_x = _Product.apply(grad, None, ctx.layer, None, not ctx.is_transposed)
        if ctx.needs_input_grad[1]:
            grad_bias = grad.sum(0)
        return grad_x, grad_bias, None, None, None


class Linear(torch.nn.Module):
    """Replaces torch.nn.Linear, with a frozen MX weight of [out_features, in_features].

    `quantize` names the format in which the input is multiplied; None leaves it as it is.
    `hadamard` is the rotation that the weight was quantised with, which the input then gets too.

    The input and the bias have gradients, which pass straight through the input's quantisation.
    state_dict() holds the weight as a checkpoint does: row-major, as `weight` and `weight_scale`.
    """

    def __init__(
        self,
        weight: mx.Matrix,
        bias: torch.Tensor | None = None,
        *,
        quantize: mx.Format | None = None,
        hadamard: int = 0,
        accumulation: mx.Accumulation = "fp32",
    ) -> None:
        super().__init__()
        if not isinstance(weight.elements, torch.Tensor):
            weight = weight.moved(torch.from_dlpack)
        self.weight = mx.pack(weight)
        self.out_features, self.in_features = weight.shape
        self.bias = None if bias is None else torch.nn.Parameter(bias.detach(), bias.requires_grad)
        self.quantize: mx.Format | None = quantize
        self.hadamard = hadamard
        self.accumulation: mx.Accumulation = accumulation

    @classmethod
    def from_float(
        cls,
        layer: torch.nn.Linear,
        format: mx.Format = "mxfp4",
        *,
        quantize: mx.Format | None = None,
        hadamard: int = 0,
        accumulation: mx.Accumulation = "fp32",
    ) -> Self:
        """Quantises a layer's weight to `format`, with no calibration, and shares its bias."""
        weight = mx.quantize(layer.weight.detach(), format, hadamard=hadamard)
        return cls(
            weight, layer.bias, quantize=quantize, hadamard=hadamard, accumulation=accumulation
        )

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        """Takes [..., in_features] and returns [..., out_features], of the same type."""
        if torch.is_autocast_enabled(input.device.type) and input.dtype != torch.float64:
            input = input.to(torch.get_autocast_dtype(input.device.type))
        x = input.reshape(input.shape[:-1].numel(), input.shape[-1])
        bias = self.bias
        if torch.is_grad_enabled() and (x.requires_grad or bias is not None and bias.requires_grad):
            y: torch.Tensor = _Product.apply(x, bias, self, self.quantize, False)
        else:
            y = self._multiply(x, bias, self.quantize)
        return y.view(*input.shape[:-1], self.out_features)

    def extra_repr(self) -> str:
        return (
            f"in_features={self.in_features}, out_features={self.out_features}, "
            f"bias={self.bias is not None}, format={self.weight.format}, "
            f"quantize={self.quantize}, hadamard={self.hadamard}"
        )

    def _multiply(
        self, x: torch.Tensor, bias: torch.Tensor | None, quantize: mx.Format | None
    ) -> torch.Tensor:
        y: torch.Tensor = mx.gemm(
            x if quantize else self._rotate(x),
            self.weight,
            quantize=quantize,
            hadamard=self.hadamard if quantize else 0,
            bias=bias,
            accumulation=self.accumulation,
        )
        return y

    def _multiply_transposed(self, x: torch.Tensor) -> torch.Tensor:
        return self._rotate(mx.gemm(x, mx.transposed(self.weight), accumulation=self.accumulation))

    def _rotate(self, x: torch.Tensor) -> torch.Tensor:
        return mx.hadamard(x, self.hadamard) if self.hadamard else x

    # The three below are torch's hooks for state that is neither a parameter nor a buffer. A
    # buffer would put the native layout in state_dict(), and carry it to another device.

    def _apply(self, fn: Callable[[torch.Tensor], torch.Tensor], recurse: bool = True) -> Self:
        elements = self.weight.elements
        device = fn(elements.new_empty(0)).device
        if device != elements.device:
            self.weight = mx.pack(self.weight.moved(lambda part: part.to(device)))
        super()._apply(fn, recurse)
        return self

    def _save_to_state_dict(
        self, destination: dict[str, Any], prefix: str, keep_vars: bool
    ) -> None:
        plain = mx.repack(self.weight)
        destination[prefix + "weight"] = plain.elements
        destination[prefix + "weight_scale"] = plain.scales
        super()._save_to_state_dict(destination, prefix, keep_vars)

    def _load_from_state_dict(
        self,
        state_dict: dict[str, Any],
        prefix: str,
        local_metadata: dict[str, Any],
        strict: bool,
        missing_keys: list[str],
        unexpected_keys: list[str],
        error_msgs: list[str],
    ) -> None:
        keys = [prefix + "weight", prefix + "weight_scale"]
        missing = [key for key in keys if key not in state_dict]
        missing_keys += missing
        if not missing:
            elements, scales = (state_dict[key].to(self.weight.elements.device) for key in keys)
            try:
                stored = mx.wrap(elements, scales, self.weight.format)
                if stored.shape[1] != -(-self.in_features // 32) * 32:
                    raise ValueError(f"it holds {stored.shape[1]} columns of {stored.format}")
                stored = mx.wrap(elements, scales, self.weight.format, cols=self.in_features)
                mx.repack(stored, out=self.weight)
            except ValueError as error:
                error_msgs.append(f"{keys[0]} does not fit {self}: {error}")
        rest = {key: value for key, value in state_dict.items() if key not in keys}
        super()._load_from_state_dict(
            rest, prefix, local_metadata, strict, missing_keys, unexpected_keys, error_msgs
        )
