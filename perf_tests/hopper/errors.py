"""Prints how far Accumulation::fast lies from the product of the quantised operands."""

import argparse

import calls
import torch
from workload import Workload, start_gpu


def report(title: str, work: Workload) -> None:
    for a_format in calls.FORMATS:
        errors = []
        for is_fast in (False, True):
            call = work.call(calls.Options(a_format=a_format, is_fast=is_fast))
            work.launch(call, calls.plan(call))
            errors.append(work.error(a_format))
        print(f"{work.shape}, {title}, {a_format}: fp32 {errors[0]:.2%}, fast {errors[1]:.2%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("activations", help="from capture_activations.py; repeated to fill A")
    arguments = parser.parse_args()
    start_gpu()
    for k in (4096, 16384):
        work = Workload(f"512x4096x{k}", l2_multiple=1)
        work.fill_a(torch.load(arguments.activations).cuda())
        report("as they are", work)
        work.a.abs_()
        work.b.abs_()
        work.pack()
        report("without signs", work)


if __name__ == "__main__":
    main()
