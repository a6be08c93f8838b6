"""Calibrates a language model's weights for MXFP4: a Hadamard rotation, then GPTQ.

llm-compressor does the work, and writes a folder that mxkernels.torch.load_model reads.
"""

import argparse
from pathlib import Path

import torch
from datasets import Dataset
from llmcompressor import oneshot
from llmcompressor.modifiers.gptq import GPTQModifier
from llmcompressor.modifiers.transform import QuIPModifier
from transformers import AutoModelForCausalLM, AutoTokenizer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a folder, or a name on Hugging Face")
    parser.add_argument(
        "text", type=Path, help="a UTF-8 file like the text that the model will see"
    )
    parser.add_argument("out", help="the folder to write")
    parser.add_argument("--tokens", type=int, default=8192, help="how much of the text to use")
    parser.add_argument("--context", type=int, default=512, help="tokens in each sample")
    parser.add_argument("--hadamard", type=int, default=32, choices=[32, 64, 128])
    options = parser.parse_args()

    tokenizer = AutoTokenizer.from_pretrained(options.model)
    text = options.text.read_text("utf-8-sig")
    tokens = tokenizer(text, verbose=False)["input_ids"][: options.tokens]
    samples = [tokens[i : i + options.context] for i in range(0, len(tokens), options.context)]

    model = AutoModelForCausalLM.from_pretrained(options.model, dtype=torch.float32)
    # "hadamard" is Sylvester's matrix, which the kernels fuse. The modifier's default is random.
    rotation = QuIPModifier(
        transform_type="hadamard", transform_block_size=options.hadamard, precision=torch.float32
    )
    oneshot(
        model=model,
        processor=tokenizer,
        dataset=Dataset.from_dict({"input_ids": samples}),
        recipe=[rotation, GPTQModifier(scheme="MXFP4A16", targets="Linear", ignore=["lm_head"])],
        num_calibration_samples=len(samples),
        max_seq_length=options.context,
        output_dir=options.out,
    )


if __name__ == "__main__":
    main()
