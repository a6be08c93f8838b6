"""Measures what quantisation costs a language model, on your text and through MXKernels.

Each VARIANT is WEIGHTS[,KEY=VALUE...]. WEIGHTS is a folder with a quantised copy of the model, or a
format to which the model's own weights are rounded. The keys are:

  a=FORMAT           quantises the activations too
  hadamard=SIZE      rotates both first; a folder declares its own rotation
  accumulation=fast  admits the kernels that sum in fewer bits

Example: mxk-perplexity MODEL book.txt mxfp6,a=mxfp6 calibrated calibrated,a=mxfp8
"""

import argparse
import json
from dataclasses import asdict, dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, cast, get_args

import mxkernels as mx

_FORMATS = get_args(mx.Format)
_CHOICES = {"a": _FORMATS, "hadamard": ("32", "64", "128"), "accumulation": ("fp32", "fast")}


@dataclass(frozen=True)
class Variant:
    """A way to quantise the model."""

    name: str
    weights: str
    activations: mx.Format | None
    hadamard: int
    accumulation: mx.Accumulation


def _parse_variant(text: str) -> Variant:
    weights, *settings = text.split(",")
    options: dict[str, Any] = {}
    for key, _, value in (setting.partition("=") for setting in settings):
        if value not in _CHOICES.get(key, ()):
            known = "; ".join(f"{name}={'|'.join(values)}" for name, values in _CHOICES.items())
            raise argparse.ArgumentTypeError(f"{key}={value} is none of {known}")
        options[key] = value
    if weights not in _FORMATS:
        if not Path(weights).is_dir():
            raise argparse.ArgumentTypeError(
                f"{weights} is neither a folder nor one of {', '.join(_FORMATS)}"
            )
        if "hadamard" in options:
            raise argparse.ArgumentTypeError(f"the folder {weights} declares its own rotation")
    return Variant(
        name=text,
        weights=weights,
        activations=options.get("a"),
        hadamard=int(options.get("hadamard", 0)),
        accumulation=options.get("accumulation", "fp32"),
    )


def _load(options: argparse.Namespace, variant: Variant | None) -> Any:
    import torch
    import transformers

    from .torch import load_model, quantize_model

    dtype = getattr(torch, options.dtype)
    if variant is not None and variant.weights not in _FORMATS:
        return load_model(
            variant.weights,
            quantize=variant.activations,
            accumulation=variant.accumulation,
            dtype=dtype,
            device=options.device,
        )
    model: Any = transformers.AutoModelForCausalLM.from_pretrained(options.model, dtype=dtype)
    if variant is not None:
        quantize_model(
            model,
            cast(mx.Format, variant.weights),
            quantize=variant.activations,
            hadamard=variant.hadamard,
            accumulation=variant.accumulation,
        )
    return model.to(options.device).eval()


def _results(options: argparse.Namespace, text: str) -> dict[str, Any]:
    # Imported here, so that --help and a mistake in the arguments need not wait for them.
    import torch
    import transformers

    from .torch._perplexity import measure

    transformers.logging.disable_progress_bar()
    tokenizer: Any = transformers.AutoTokenizer.from_pretrained(options.model)
    tokens = torch.tensor(tokenizer(text, verbose=False)["input_ids"])
    tokens = tokens[: options.tokens + 1] if options.tokens else tokens
    if len(tokens) < 2:
        raise ValueError(f"{options.text} holds fewer than two tokens")
    models = [("original", _load(options, None))]
    models += [(variant.name, _load(options, variant)) for variant in options.variants]
    limit = getattr(models[0][1].config, "max_position_embeddings", options.context)
    context = min(options.context, limit)
    scores = [asdict(score) for score in measure(models, tokens, context)]
    return {"tokens": len(tokens) - 1, "context": context, "scores": scores}


def _table(results: dict[str, Any]) -> str:
    row = (
        "| {name} | {weight_bits:.3g} x {activation_bits:.3g} | {perplexity:.3f} | {ratio:.3f} "
        "| {divergence:.4f} | {same_top_token:.1%} |"
    )
    lines = [
        "{tokens} tokens, in windows of {context}\n".format(**results),
        "| Model | Bits | Perplexity | Over the original's | Divergence | Same top token |",
        "|---|--:|--:|--:|--:|--:|",
        *(row.format(**score) for score in results["scores"]),
    ]
    return "\n".join(lines)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "mxk-perplexity", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("model", metavar="MODEL", help="the original: a folder, or a name on Hugging Face")
    add("text", metavar="TEXT", type=Path, help="a UTF-8 file that calibration did not see")
    add("variants", metavar="VARIANT", type=_parse_variant, nargs="+")
    add("--tokens", type=int, help="scores only this many; by default the whole text")
    add("--context", type=int, default=1024, help="tokens in a window (default: 1024)")
    add("--device", default="cpu", help="as torch names it (default: cpu)")
    add("--dtype", choices=["float32", "bfloat16", "float16"], default="float32")
    add("--json", type=Path, help="writes the results there too")
    return parser


def main(arguments: list[str] | None = None) -> None:
    parser = _parser()
    options = parser.parse_args(arguments)
    if options.context < 1 or (options.tokens is not None and options.tokens < 1):
        parser.error("--context and --tokens must be positive")
    if options.json and not options.json.parent.is_dir():
        parser.error(f"--json: there is no folder {options.json.parent}")
    try:
        text = options.text.read_text("utf-8-sig")  # some editors start a file with a mark
        if missing := [name for name in ("torch", "transformers", "tqdm") if not find_spec(name)]:
            raise RuntimeError(f"this command needs more packages: pip install {' '.join(missing)}")
        results = _results(options, text)
        print(_table(results))
        if options.json:
            options.json.write_text(json.dumps(results, indent=2) + "\n")
    except UnicodeDecodeError as error:
        parser.exit(1, f"error: {options.text} is not UTF-8: {error}\n")
    except (OSError, RuntimeError, ValueError) as error:
        parser.exit(1, f"error: {error}\n")
