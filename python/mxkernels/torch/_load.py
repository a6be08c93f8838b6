"""Loads a quantised folder into a model of transformers, which is imported only then."""

import os
from dataclasses import dataclass
from typing import Any

import torch

import mxkernels as mx

from ._experts import Experts
from ._linear import Linear
from ._quantize import weight_of

# An expert's gate, up and down, as most checkpoints name them and as Mixtral's does.
_PROJECTIONS = [("gate_proj", "up_proj", "down_proj"), ("w1", "w3", "w2")]


def _empty_model(folder: str | os.PathLike[str], auto_class: Any, dtype: Any) -> Any:
    """The folder's architecture. Its weights are never written, so they take no real memory."""
    import transformers
    from transformers.initialization import no_init_weights

    config = transformers.AutoConfig.from_pretrained(folder)
    if hasattr(config, "quantization_config"):
        del config.quantization_config
    with no_init_weights():
        model = (auto_class or transformers.AutoModelForCausalLM).from_config(
            config, dtype=dtype or config.dtype
        )
    model.tie_weights()
    if model.can_generate() and os.path.exists(os.path.join(folder, "generation_config.json")):
        model.generation_config = transformers.GenerationConfig.from_pretrained(folder)
    return model


@dataclass
class _Loader:
    model: Any
    checkpoint: mx.Checkpoint
    quantize: mx.Format | None
    accumulation: mx.Accumulation

    def find(self, name: str) -> str | None:
        """The checkpoint's spelling of one of the model's names, in which * is any expert."""
        prefix = self.model.base_model_prefix + "."  # which a model with another head lacks or adds
        for own in name, name.replace(".mlp.", ".block_sparse_moe."):
            for spelling in own, own.removeprefix(prefix), prefix + own:
                first = spelling.replace("*", "0")
                if first in self.checkpoint.matrices or first in self.checkpoint.tensors:
                    return spelling
        return None

    def read(self, name: str, shape: tuple[int, ...]) -> tuple[Any, int]:
        """A Matrix or an array that the model needs, and the rotation of its input."""
        stored = self.find(name)
        if stored is None:
            raise ValueError(f"the checkpoint lacks {name}")
        first = stored.replace("*", "0")
        info = self.checkpoint.matrices.get(first) or self.checkpoint.tensors[first]
        load = self.checkpoint.load_experts if "*" in stored else self.checkpoint.load
        value = load(stored, hadamard=info.hadamard)
        if value.shape != shape:
            raise ValueError(f"{stored} is {value.shape}, but the model needs {tuple(shape)}")
        return value, info.hadamard

    def is_matrix(self, name: str) -> bool:
        return (self.find(name) or "").replace("*", "0") in self.checkpoint.matrices

    def layer(self, weight: mx.Matrix, hadamard: int, bias: torch.Tensor | None) -> Linear:
        return Linear(
            weight, bias, quantize=self.quantize, hadamard=hadamard, accumulation=self.accumulation
        )

    def fill(self, name: str, tensor: torch.Tensor) -> torch.Tensor:
        value, hadamard = self.read(name, tensor.shape)
        values = mx.dequantize(value) if isinstance(value, mx.Matrix) else value
        # The rotation is its own inverse, so this gives weights that need none.
        values = mx.hadamard(values, hadamard) if hadamard else values
        return tensor.detach().copy_(torch.from_numpy(values))

    def gpt_oss_experts(self, name: str, module: Any) -> Experts:
        if getattr(module, "alpha", None) != 1.702 or type(module).__name__ != "GptOssExperts":
            raise ValueError(f"{name} holds stacked experts of another kind than gpt-oss's")
        layers = []
        for part in "gate_up_proj", "down_proj":
            count, cols, rows = module.get_parameter(part).shape
            bias = self.fill(f"{name}.{part}_bias", module.get_parameter(f"{part}_bias"))
            weight = self.read(f"{name}.{part}", (count * rows, cols))
            layers.append(self.layer(*weight, bias.flatten()))
        return Experts(layers[0], layers[1], "swiglu_gpt_oss", module.limit)

    def swiglu_experts(self, name: str, module: Any, parts: tuple[str, str, str]) -> Experts:
        is_plain = getattr(module, "_apply_gate", print).__name__ == "_default_apply_gate"
        if not is_plain or module.has_bias or "SiLU" not in type(module.act_fn).__name__:
            raise ValueError(f"{name} holds experts that are not a plain SwiGLU")
        count, width, hidden = module.down_proj.shape
        shapes = [(count * hidden, width)] * 2 + [(count * width, hidden)]
        (gate, hadamard), (up, up_hadamard), down = (
            self.read(f"{name}.*.{part}.weight", shape)
            for part, shape in zip(parts, shapes, strict=True)
        )
        if hadamard != up_hadamard:
            raise ValueError(f"the gates and the ups of {name} have different rotations")
        return Experts(self.layer(mx.interleave(gate, up), hadamard, None), self.layer(*down, None))

    def replacement(self, name: str, module: Any) -> torch.nn.Module | None:
        weight = weight_of(module)
        if weight is not None and self.is_matrix(f"{name}.weight"):
            if module.bias is not None:
                self.fill(f"{name}.bias", module.bias)
            return self.layer(*self.read(f"{name}.weight", weight.shape), module.bias)
        if self.is_matrix(f"{name}.gate_up_proj"):
            return self.gpt_oss_experts(name, module)
        for parts in _PROJECTIONS:
            if hasattr(module, "gate_up_proj") and self.is_matrix(f"{name}.*.{parts[0]}.weight"):
                return self.swiglu_experts(name, module, parts)
        return None

    def load(self) -> None:
        replaced = set()
        for name, module in list(self.model.named_modules()):
            if (layer := self.replacement(name, module)) is not None:
                self.model.set_submodule(name, layer)
                replaced |= {f"{name}.{key}" for key in layer.state_dict()}
        # Tied weights have several names, of which a checkpoint holds any one.
        rest: dict[torch.Tensor, str] = {}
        for name, tensor in self.model.state_dict(keep_vars=True).items():
            if name not in replaced and (tensor not in rest or self.find(name) is not None):
                rest[tensor] = name
        for tensor, name in rest.items():
            self.fill(name, tensor)


def load_model(
    folder: str | os.PathLike[str],
    *,
    quantize: mx.Format | None = None,
    accumulation: mx.Accumulation = "fp32",
    dtype: torch.dtype | None = None,
    device: torch.device | str = "cpu",
    auto_class: Any = None,
) -> Any:
    """Returns a model of transformers, in evaluation mode, from a folder with MX weights.

    Quantised linear layers become Linear, and quantised experts run on expert_layer, with the
    rotation that the folder declares and with `quantize` and `accumulation`. Other matrices, such
    as embeddings, are dequantised. By default, `dtype` is the folder's and `auto_class` is
    AutoModelForCausalLM.
    """
    checkpoint = mx.Checkpoint(folder)
    for name, reason in checkpoint.refusals.items():
        raise ValueError(f"{folder}: {name} cannot be loaded: {reason}")
    if not checkpoint.matrices:
        raise ValueError(f"{folder} holds no MX matrix; make a folder that does with `mxk convert`")
    model = _empty_model(folder, auto_class, dtype)
    _Loader(model, checkpoint, quantize, accumulation).load()
    return model.to(device).eval()
