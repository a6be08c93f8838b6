"""Saves the inputs of a language model's linear layers, side by side, to serve as A."""

import argparse
from pathlib import Path
from typing import Any

import torch
import transformers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path, help="a file of prose")
    parser.add_argument("output", type=Path)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--tokens", type=int, default=512)
    parser.add_argument("--first-layer", type=int, default=10)
    parser.add_argument("--columns", type=int, default=8192)
    arguments = parser.parse_args()

    tokenizer: Any = transformers.AutoTokenizer.from_pretrained(arguments.model)
    model: Any = transformers.AutoModel.from_pretrained(arguments.model, dtype=torch.float32)
    inputs: list[torch.Tensor] = []
    for layer in model.layers[arguments.first_layer :]:
        attention, mlp = layer.self_attn, layer.mlp
        for linear in (attention.q_proj, attention.o_proj, mlp.up_proj, mlp.down_proj):
            linear.register_forward_pre_hook(lambda _, given: inputs.append(given[0][0]))
    tokens = tokenizer(arguments.text.read_text(), return_tensors="pt").input_ids
    with torch.no_grad():
        model(tokens[:, : arguments.tokens])
    torch.save(torch.cat(inputs, 1)[:, : arguments.columns].bfloat16(), arguments.output)


if __name__ == "__main__":
    main()
