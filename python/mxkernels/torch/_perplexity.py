"""Scores language models against the original, on the same tokens."""

import math
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import torch
from tqdm import tqdm

import mxkernels as mx

from ._linear import Linear


@dataclass(frozen=True)
class Score:
    """How a model did. `divergence` is the KL divergence from the original, in nats a token."""

    name: str
    weight_bits: float
    activation_bits: float
    perplexity: float
    ratio: float
    divergence: float
    same_top_token: float


def _bits(model: Any) -> tuple[float, float]:
    """The bits of a weight and of an activation, in the mean over the quantised layers' weights."""
    plain = float(8 * model.dtype.itemsize)

    def bits(format: mx.Format | None) -> float:
        return int(format.partition("_")[0][-1]) + 8 / 32 if format else plain

    layers = [layer for layer in model.modules() if isinstance(layer, Linear)]
    if not layers:
        return plain, plain
    sizes = [layer.in_features * layer.out_features for layer in layers]
    return (
        fmean([bits(layer.weight.format) for layer in layers], sizes),
        fmean([bits(layer.quantize) for layer in layers], sizes),
    )


def _log_probabilities(model: Any, window: torch.Tensor) -> torch.Tensor:
    logits = model(window[None, :-1].to(model.device), use_cache=False).logits[0]
    return torch.log_softmax(logits, -1, dtype=torch.float32)


def measure(models: list[tuple[str, Any]], tokens: torch.Tensor, context: int) -> list[Score]:
    """Scores each model against the first, on every token but the first of the text.

    The text is cut into windows of `context` tokens, each of which starts afresh.
    """
    windows = [tokens[i : i + context + 1] for i in range(0, len(tokens) - 1, context)]
    count = len(tokens) - 1
    sums = torch.zeros(len(models), 3, dtype=torch.float64)
    with torch.inference_mode(), tqdm(total=count * len(models), unit="token") as progress:
        for window in windows:
            for index, (_, model) in enumerate(models):
                own = _log_probabilities(model, window)
                if index == 0:
                    original, probabilities, top = own, own.exp(), own.argmax(-1)
                surprise = -own.gather(-1, window[1:, None].to(own.device)).sum()
                # A token that the original rules out adds nothing, rather than 0 * Inf.
                terms = (original - own).mul_(probabilities).masked_fill_(probabilities == 0, 0)
                agreed = (own.argmax(-1) == top).sum()
                sums[index] += torch.stack([surprise, terms.sum(), agreed]).cpu()
                progress.update(len(window) - 1)
    means = (sums / count).tolist()
    return [
        Score(name, *_bits(model), math.exp(loss), math.exp(loss - means[0][0]), *rest)
        for (name, model), (loss, *rest) in zip(models, means, strict=True)
    ]
