"""Small generated models, through `mxk convert`, against the same weights dequantised by it."""

import json
import subprocess
from pathlib import Path
from typing import Any

import pytest
import tokenizers
import torch
import transformers

import mxkernels as mx
from mxkernels._perplexity_command import main as perplexity
from mxkernels.torch import Linear, load_model, quantize_model
from mxkernels.torch._experts import Experts
from support import run_frozen

SIZES: dict[str, Any] = {
    "vocab_size": 96,
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
    "head_dim": 32,
    "initializer_range": 0.2,
}
ROUTING = {"num_local_experts": 4, "num_experts_per_tok": 2}
CONFIGS: dict[str, dict[str, Any]] = {
    "llama": {**SIZES, "tie_word_embeddings": True, "attention_bias": True},
    "gpt2": {"vocab_size": 96, "n_embd": 64, "n_layer": 2, "n_head": 2, "initializer_range": 0.2},
    "mixtral": SIZES | ROUTING,
    "qwen3_moe": {**SIZES, "num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 32},
    "gpt_oss": SIZES | ROUTING,
}
TOKENS = torch.arange(1, 41).mul(7).remainder(96)[None]


def save_model(kind: str, folder: Path) -> Any:
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(kind, **CONFIGS[kind])
    model: Any = transformers.AutoModelForCausalLM.from_config(config)
    for name, parameter in model.named_parameters():
        if name.endswith("bias"):
            parameter.data.normal_(std=0.2)
    model.save_pretrained(folder)
    return model.eval()


def convert(source: Path, target: Path, *options: str) -> Path:
    subprocess.run(["mxk", "convert", source, target, *options], check=True, capture_output=True)
    return target


def assert_same_logits(ours: Any, theirs: Any) -> None:
    with torch.no_grad():
        torch.testing.assert_close(ours(TOKENS).logits, theirs(TOKENS).logits, rtol=0, atol=2e-4)


@pytest.mark.parametrize("kind", CONFIGS)
def test_loads_what_convert_wrote(kind: str, tmp_path: Path) -> None:
    save_model(kind, tmp_path / "original")
    folder = convert(tmp_path / "original", tmp_path / "mxfp4")
    plain = convert(folder, tmp_path / "plain", "--format", "bf16")
    ours = load_model(folder)
    assert_same_logits(
        ours, transformers.AutoModelForCausalLM.from_pretrained(plain, dtype="float32")
    )
    kinds = {type(module) for module in ours.modules()}
    assert (Experts if "num_experts_per_tok" in CONFIGS[kind] else Linear) in kinds
    if Experts in kinds:
        with pytest.raises(NotImplementedError, match="no backward pass"):
            ours(TOKENS).logits.sum().backward()


def test_loads_rotated_weights_and_embeddings(tmp_path: Path) -> None:
    model = save_model("llama", tmp_path)
    tensors = {
        name: mx.quantize(value, "mxfp6", hadamard=32) if value.ndim == 2 else value
        for name, value in model.state_dict().items()
        if name != "lm_head.weight"
    }
    mx.save(tmp_path / "model.safetensors", tensors, hadamard=32)
    embeddings = model.get_input_embeddings().weight
    embeddings.data = mx.hadamard(mx.dequantize(tensors["model.embed_tokens.weight"]), 32)
    quantize_model(model, "mxfp6", quantize="mxint8", hadamard=32)
    assert_same_logits(load_model(tmp_path, quantize="mxint8"), model)


def test_a_folder_that_does_not_fit_is_refused(tmp_path: Path) -> None:
    tensors = dict(save_model("llama", tmp_path).state_dict())
    with pytest.raises(ValueError, match="holds no MX matrix"):
        load_model(tmp_path)
    name = "model.layers.0.mlp.up_proj.weight"
    mx.save(tmp_path / "model.safetensors", {**tensors, name: mx.quantize(tensors[name].T)})
    with pytest.raises(ValueError, match=r"up_proj.weight is \(64, 96\)"):
        load_model(tmp_path)
    mx.save(tmp_path / "model.safetensors", {name: mx.quantize(tensors[name])})
    with pytest.raises(ValueError, match="lacks model.embed_tokens.weight"):
        load_model(tmp_path)


def test_perplexity_is_torchs_own_loss(tmp_path: Path, capsys: pytest.CaptureFixture[str]) -> None:
    folder = tmp_path / "original"
    original = save_model("llama", folder)
    words = tokenizers.Tokenizer(tokenizers.models.WordLevel({str(i): i for i in range(96)}, "0"))
    words.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    transformers.PreTrainedTokenizerFast(tokenizer_object=words).save_pretrained(folder)
    text, results = tmp_path / "text", tmp_path / "results.json"
    text.write_text(" ".join(map(str, TOKENS[0].tolist())), "utf-8-sig")
    converted = convert(folder, tmp_path / "mxfp4")
    variants = [f"{converted},a=mxint8", "mxfp4,a=mxint8"]
    perplexity([str(folder), str(text), *variants, "--context=25", f"--json={results}"])
    assert "39 tokens, in windows of 25" in capsys.readouterr().out

    def logits(model: Any) -> torch.Tensor:
        return torch.cat([model(part).logits[0] for part in TOKENS[:, :-1].split(25, dim=1)])

    exact, rounded = logits(original), logits(load_model(converted, quantize="mxint8"))
    first, second = (
        torch.nn.functional.cross_entropy(x, TOKENS[0, 1:]).exp() for x in (exact, rounded)
    )
    divergence = torch.nn.functional.kl_div(
        rounded.log_softmax(-1), exact.softmax(-1), reduction="batchmean"
    )
    scores = json.loads(results.read_text())["scores"]
    assert scores[0]["perplexity"] == pytest.approx(first.item(), rel=1e-4)
    for score in scores[1:]:
        assert (score["weight_bits"], score["activation_bits"]) == (4.25, 8.25)
        assert score["ratio"] == pytest.approx((second / first).item(), rel=1e-4)
        assert score["divergence"] == pytest.approx(divergence.item(), rel=1e-4)


def test_the_frozen_programs_hold(capsys: pytest.CaptureFixture[str]) -> None:
    run_frozen("*_torch.py", capsys)
