"""Loads what `mxk convert` writes in transformers. scripts/test-transformers runs this.

Usage: check.py MXK [CASE...]

Each case converts a model, and converts the result back with `--format bf16`. Then:
- transformers loads both folders, and neither lacks a tensor nor has a spare one;
- their logits are the same, although transformers decodes the first and mxk the second;
- the weights that came back differ from the original ones by the format's error, and no more.
"""

# Linting does without PyTorch and transformers, which take gigabytes.
# mypy: disable-error-code="import-not-found"

import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import snapshot_download

DENSE_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TEXT = "The capital of France is Paris, and the capital of Italy is"
# The norm of a matrix's error over the norm of the matrix.
ERRORS = {"mxfp4": (0.09, 0.16), "mxfp6": (0.02, 0.04), "mxfp8": (0.02, 0.04)}
KEPT = ("embed", "lm_head", "norm", "router", ".gate.weight", "bias", "sinks")
SMALL = {
    "vocab_size": 256,
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "num_key_value_heads": 2,
    "head_dim": 32,
    "num_experts_per_tok": 2,
    "initializer_range": 0.1,
    "pad_token_id": 0,
}


def download(_: Path) -> Path:
    return Path(snapshot_download(DENSE_MODEL, allow_patterns=["*.json", "*.txt", "*.safetensors"]))


def generate(folder: Path, model_type: str, stacked: bool = False, **sizes: int) -> Path:
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(model_type, **(SMALL | sizes))
    model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    model.save_pretrained(folder, max_shard_size="100KB", save_original_format=not stacked)
    return folder


@dataclass
class Case:
    source: Callable[[Path], Path]
    format: str = "mxfp4"
    also_kept: tuple[str, ...] = ()


qwen3_moe = partial(generate, model_type="qwen3_moe", num_experts=4, moe_intermediate_size=96)
llama = partial(generate, model_type="llama")
CASES = {
    "smollm2": Case(download),
    "llama-mxfp6": Case(llama, "mxfp6"),
    "llama-mxfp8": Case(llama, "mxfp8"),
    "qwen3-moe": Case(qwen3_moe),
    "qwen3-moe-stacked": Case(partial(qwen3_moe, stacked=True)),
    "qwen3-moe-mxfp6": Case(qwen3_moe, "mxfp6"),
    "mixtral-stacked": Case(
        partial(generate, model_type="mixtral", stacked=True, num_local_experts=4)
    ),
    "llama4": Case(
        partial(generate, model_type="llama4_text", num_local_experts=4, intermediate_size_mlp=96)
    ),
    # Its down projections are square, as the published models' are.
    "gpt-oss": Case(
        partial(generate, model_type="gpt_oss", num_local_experts=4, intermediate_size=64),
        also_kept=("self_attn",),
    ),
}


def require(holds: object, fault: str) -> None:
    if not holds:
        raise AssertionError(fault)


def load(folder: Path) -> Any:  # noqa: ANN401
    model, report = transformers.AutoModelForCausalLM.from_pretrained(
        folder, dtype=torch.bfloat16, output_loading_info=True
    )
    require(not any(report.values()), f"{folder.name} does not load whole: {report}")
    return model.eval()


def check_weights(case: Case, original: Path, restored: dict[str, Any]) -> None:
    for name, exact in load(original).state_dict().items():
        if any(word in name for word in KEPT + case.also_kept):
            require(torch.equal(exact, restored[name]), f"{name} has changed")
            continue
        error = float((restored[name].float() - exact.float()).norm() / exact.float().norm())
        low, high = ERRORS[case.format]
        require(low < error < high, f"{name} has an error of {error:.1%}")


def check(mxk: str, case: Case, folder: Path) -> str:
    def convert(source: Path, to: str) -> Path:
        command = [mxk, "convert", str(source), str(folder / to), "--format", to]
        warnings = subprocess.run(command, capture_output=True, text=True, check=False).stderr
        require(not warnings, warnings)
        return folder / to

    original = case.source(folder / "original")
    quantised = convert(original, case.format)
    ours = load(convert(quantised, "bf16"))
    check_weights(case, original, ours.state_dict())

    if case.source is download:
        tokens = transformers.AutoTokenizer.from_pretrained(quantised)(TEXT)["input_ids"]
    else:
        tokens = list(range(1, 250, 7))
    with torch.no_grad():
        expected = ours(torch.tensor([tokens])).logits.float()
        logits = load(quantised)(torch.tensor([tokens])).logits.float()
    difference = float((logits - expected).abs().max())
    require(difference == 0, f"the logits differ by up to {difference}")
    return f"{logits.numel()} logits are the same"


def main(mxk: str, names: list[str]) -> int:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    failures = 0
    for name in names or CASES:
        with tempfile.TemporaryDirectory() as folder:
            try:
                print(f"{name}: {check(mxk, CASES[name], Path(folder))}", flush=True)
            except AssertionError as error:
                failures += 1
                print(f"{name}: FAILED: {error}", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= CASES.keys():
        sys.exit(f"{__doc__}\nThe cases are: {' '.join(CASES)}")
    sys.exit(main(sys.argv[1], sys.argv[2:]))
