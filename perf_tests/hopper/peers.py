"""Times the Hopper kernels, cuBLAS and Humming in one process, in microseconds."""

import argparse
import copy
import json
from collections.abc import Callable
from pathlib import Path

import calls
import torch
from calls import Options
from humming.layer import HummingLayer
from workload import Graph, Workload, median_times, quantize, round_trip, start_gpu

# The fastest that a search found for each shape, except that 8192^3 has those of 512x8192x8192.
# Other shapes get Humming's own choice.
HUMMING_SETTINGS = json.loads(Path(__file__).with_name("humming_settings.json").read_text())

OURS = {
    "default": Options(),
    "weight-only": Options(a_format="weight_only"),
    "fast": Options(is_fast=True),
    "fast mxfp8": Options(a_format="mxfp8", is_fast=True),
}


def in_turn(call: Callable[[int], object], copies: int) -> Graph:
    """A graph of calls that each get the number of a copy of the weights."""

    def enqueue(count: int) -> None:
        for i in range(count):
            call(i % copies)

    return Graph(enqueue, copies)


def cublas(work: Workload) -> Graph:
    a, b = round_trip(work.a, "mxfp4"), round_trip(work.b, "mxfp4")
    copies = b.repeat(work.copies_of(b.nbytes), 1, 1)
    return in_turn(lambda i: work.multiply(a, copies[i], work.c), len(copies))


def humming_call(work: Workload, a_type: str) -> Callable[[HummingLayer], object]:
    """Multiplies by a layer of humming_layer's, quantising A if it has to."""
    settings = HUMMING_SETTINGS.get(work.shape, {}).get(a_type, {})
    kind = "dense" if work.offsets is None else "grouped_contiguous"
    return lambda layer: layer(
        work.a,
        outputs=work.c,
        expert_layout=work.offsets,
        compute_config={"gemm_type": kind},
        tuning_config=settings.get("tuning"),
        use_pdl=True,
    )


def humming_layer(work: Workload, a_type: str) -> HummingLayer:
    experts = 0 if work.offsets is None else len(work.group_rows)
    layer = HummingLayer(
        work.c.shape[1],
        work.a.shape[1],
        {"quant_method": "mxfp4"},
        {"dtype": a_type},
        *HUMMING_SETTINGS.get(work.shape, {}).get(a_type, {}).get("pad", (256, 128)),
        num_experts=experts,
        torch_dtype=torch.bfloat16,
    )
    planes = quantize(work.b, is_native=False)
    elements, scales = [p.unflatten(0, (experts, -1)) if experts else p for p in planes]
    layer.load_from_tensors({"weight": elements, "weight_scale": scales})
    layer.transform()
    return layer


def humming(work: Workload, a_type: str) -> Graph:
    first, call = humming_layer(work, a_type), humming_call(work, a_type)
    layers = [copy.copy(first) for _ in range(work.copies)]
    for layer in layers:
        layer._parameters = {name: value.clone() for name, value in first.named_parameters()}
    return in_turn(lambda i: call(layers[i]), len(layers))


def compare(work: Workload) -> dict[str, float]:
    graphs: dict[str, Graph] = {}

    def add(name: str, graph: Graph, a_format: str, tolerance: float = 0.01) -> None:
        work.c.fill_(torch.nan)
        graph.graph.replay()
        if not work.error(a_format) < tolerance:
            raise RuntimeError(f"{name} is wrong on {work.shape}")
        graphs[name] = graph

    add("cuBLAS bf16", cublas(work), "mxfp4")
    for name, options in OURS.items():
        call = work.call(options)
        add(name, work.graph(call, calls.plan(call)), options.a_format)
    add("Humming weight-only", humming(work, "bfloat16"), "weight_only")
    # Its eight bits of A cost about 3%.
    add("Humming FP8", humming(work, "float8e4m3"), "weight_only", tolerance=0.05)
    return median_times(graphs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", default=HUMMING_SETTINGS, help="MxNxK[xEXPERTS]")
    parser.add_argument("--activations", help="from capture_activations.py; repeated to fill A")
    arguments = parser.parse_args()
    start_gpu()
    for shape in arguments.shapes:
        work = Workload(shape, l2_multiple=18)
        if arguments.activations:
            work.fill_a(torch.load(arguments.activations).cuda())
        cells = [f"{name}: {value:.2f}" for name, value in compare(work).items()]
        print(shape, *cells, sep=" | ", flush=True)


if __name__ == "__main__":
    main()
