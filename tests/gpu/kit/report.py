"""Runs cases, and reports them as GoogleTest does. The kit's machine need not have pytest."""

import os
import sys
import time
import traceback
import warnings

import torch


def run_and_exit(cases):
    """Takes this shard's share of a dict of functions."""
    warnings.simplefilter("ignore")
    torch._dynamo.config.capture_dynamic_output_shape_ops = True
    shard, shards = (int(os.environ[f"GTEST_{name}"]) for name in ("SHARD_INDEX", "TOTAL_SHARDS"))
    has_failed = False
    for name in list(cases)[shard::shards]:
        torch._dynamo.reset()
        torch.manual_seed(0)
        verdict, start = "      OK", time.monotonic()
        try:
            cases[name]()
        except Exception:
            traceback.print_exc()
            verdict, has_failed = " FAILED ", True
        print(f"[ {verdict} ] {name} ({1000 * (time.monotonic() - start):.0f} ms)")
    sys.exit(has_failed)
