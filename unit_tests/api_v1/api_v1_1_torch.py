"""A program written against release 1.1, which uses mxkernels.torch and mxk-perplexity.

It must pass, and type-check, with every later release. Never edit it: give new names a new file.
"""

import json
import tempfile
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import torch
import transformers

import mxkernels as mx
from mxkernels.torch import Linear, load_model, quantize_model

dense = torch.nn.Linear(64, 8)
dense.weight.data.fill_(0.5)
x = torch.ones(2, 64, requires_grad=True)
options: dict[str, Any] = {"quantize": "mxfp8", "hadamard": 64, "accumulation": "fp32"}
weight = mx.quantize(dense.weight.detach(), "mxfp6", hadamard=64)
for layer in Linear(weight, dense.bias, **options), Linear.from_float(dense, "mxfp6", **options):
    assert (layer.in_features, layer.out_features, layer.weight.format) == (64, 8, "mxfp6")
    assert (layer.quantize, layer.hadamard, layer.accumulation) == ("mxfp8", 64, "fp32")
    assert set(layer.state_dict()) == {"weight", "weight_scale", "bias"}
    assert torch.allclose(layer(x), 32 + layer.get_parameter("bias"))
    assert torch.autograd.grad(layer.forward(x).sum(), x)[0].eq(4).all()

with tempfile.TemporaryDirectory() as name:
    original, rounded, text, results = (Path(name, part) for part in "abcd")
    sizes = {"vocab_size": 384, "hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 1}
    config: Any = transformers.AutoConfig.for_model("llama", **sizes)
    auto_class: Any = transformers.AutoModelForCausalLM
    model = auto_class.from_config(config).eval()
    model.save_pretrained(original)
    tokenizer: Any = transformers.ByT5Tokenizer
    tokenizer().save_pretrained(original)

    quantize_model(model, format="mxfp6", keep=("lm_head",), **options)
    tensors = {k: v for k, v in model.state_dict().items() if "_proj." not in k}
    tensors |= {f"{k}.weight": v.weight for k, v in model.named_modules() if isinstance(v, Linear)}
    config.save_pretrained(rounded)
    mx.save(rounded / "model.safetensors", tensors, hadamard=64)
    loaded = load_model(
        rounded,
        quantize="mxfp8",
        accumulation="fp32",
        dtype=torch.float32,
        device="cpu",
        auto_class=auto_class,
    )
    tokens = torch.arange(8)[None]
    assert torch.equal(loaded(tokens).logits, model(tokens).logits)

    text.write_text("A few words, whose bytes are the tokens.")
    variants = [f"{rounded},a=mxfp8", "mxfp6,a=mxfp8,hadamard=64,accumulation=fast"]
    flags = ["--tokens=20", "--context=8", "--device=cpu", "--dtype=float32", f"--json={results}"]
    command = entry_points(group="console_scripts")["mxk-perplexity"].load()
    command([str(original), str(text), *variants, *flags])
    written = json.loads(results.read_text())
    assert (written["tokens"], written["context"]) == (20, 8)
    first, *others = written["scores"]
    assert [score["name"] for score in others] == variants
    for score in others:
        assert (score["weight_bits"], score["activation_bits"]) == (6.25, 8.25)
        assert abs(score["perplexity"] / first["perplexity"] - score["ratio"]) < 1e-6
        assert 0 < score["divergence"] < 0.1 and score["same_top_token"] > 0

print("holds")
