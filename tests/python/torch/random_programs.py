"""Random programs against PyTorch eager: on the device, under torch.compile and in Tenuto's API.

A failure is shrunk, and printed as Python. The parts are in fuzzing/.
"""

import argparse
import itertools
import logging
import sys
import time
import warnings

import torch
from fuzzing.generator import generate
from fuzzing.judge import fault_of, is_fault_of_tracing, is_rightly_refused
from fuzzing.shrinker import shrink


def find_fault(seed, route=None, leave_out=None):
    """A report on the smallest form of the seed's program that goes wrong, or None."""
    program = generate(seed, route, leave_out)
    fault = fault_of(program)
    if fault is None or is_fault_of_tracing(program):
        return None
    smaller, its_fault = shrink(program, fault)
    if its_fault.has_raised and is_rightly_refused(smaller):
        return None
    if not is_fault_of_tracing(smaller):
        program, fault = smaller, its_fault
    return f"# seed {seed}: {fault.message}\n{program}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first_seed", type=int)
    parser.add_argument("count", type=int)
    parser.add_argument("--seconds", type=float, default=float("inf"), help="stop after this long")
    parser.add_argument("--route", choices=["api", "device", "compile"], help="for every seed")
    parser.add_argument("--without", metavar="REGEX", help="leave out the templates that match")
    options = parser.parse_args()
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    logging.disable(logging.CRITICAL)
    deadline = time.monotonic() + options.seconds
    seeds = range(options.first_seed, options.first_seed + options.count)
    count = failures = 0
    for seed in itertools.takewhile(lambda _: time.monotonic() < deadline, seeds):
        count += 1
        try:
            report = find_fault(seed, options.route, options.without)
        except Exception as error:
            error.add_note(f"with the seed {seed}")
            raise
        if report:
            failures += 1
            print(report, flush=True)
    print(f"{count} programs from seed {options.first_seed} against PyTorch: {failures} failed")
    return failures > 0


if __name__ == "__main__":
    sys.exit(main())
