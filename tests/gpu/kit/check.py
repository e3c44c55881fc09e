#!/usr/bin/env python3
"""Checks Tenuto on this machine's GPU, and times it beside its peers, in under eight minutes.

Each part runs in processes of its own, and reports for itself. The logs hold the details.
"""

import argparse
import contextlib
import os
import re
import signal
import subprocess
import sys
import tarfile
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

KIT = Path(__file__).resolve().parent
CORES = min(len(os.sched_getaffinity(0)), 16)  # each process takes a context on the card


@dataclass(frozen=True)
class Part:
    command: list[str]
    seconds: int  # after which a card's run is stopped, and fails
    shards: int = CORES
    device: str = "cpu"  # TENUTO_DEVICE
    needs_card: bool = False


def python(module, *arguments):
    return [sys.executable, "-m", module, *arguments]


PARTS = {
    "devices": Part(["./tests", "--gtest_filter=DevicesTest.*"], 20, shards=1),
    "ops": Part(["./tests", "--gtest_filter=-DevicesTest.*:FuzzerSlice.*"], 90, device="cuda"),
    "fuzzer": Part(["./tests", "--gtest_filter=FuzzerSlice.*"], 45, device="cuda"),
    "cases": Part(python("compiled_cases"), 60),
    "pytorch": Part(python("beside_pytorch"), 35, shards=1, needs_card=True),
    "yardstick": Part(
        python("bench.gpu.measure", f"--jobs={(CORES + 1) // 2}"), 210, shards=1, needs_card=True
    ),
}
# What GoogleTest and the scripts print for a case that passed, and for one that failed.
PASSED = re.compile(r"^\[ +OK \]", re.MULTILINE)
FAILED = re.compile(r"^\[ +FAILED +\] (\S+).*\(\d+ ms\)$", re.MULTILINE)


def start(part, shard, log, folder, environment):
    settings = {
        "GTEST_TOTAL_SHARDS": str(part.shards),
        "GTEST_SHARD_INDEX": str(shard),
        "TENUTO_DEVICE": part.device,
    }
    with log.open("w") as output:
        return subprocess.Popen(
            part.command,
            cwd=folder,
            env=environment | settings,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )


def trouble_of(process, deadline):
    """Waits for it. Says how it went wrong, if it did."""
    try:
        status = process.wait(deadline and max(deadline - time.monotonic(), 0))
    except subprocess.TimeoutExpired:
        return "ran out of time"
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    return status and f"ended with status {status}"


def passes(name, folder, environment, options):
    part, started = PARTS[name], time.monotonic()
    if options.simulated and part.needs_card:
        print(f"{name}: not run, as it needs a card", flush=True)
        return True
    logs = [options.logs / f"{name}-{shard}.txt" for shard in range(part.shards)]
    processes = [start(part, *pair, folder, environment) for pair in enumerate(logs)]
    deadline = None if options.simulated or options.patient else started + part.seconds
    troubles = [trouble_of(process, deadline) for process in processes]
    text = "".join(log.read_text(errors="replace") for log in logs)
    passed, failed = len(PASSED.findall(text)), FAILED.findall(text)
    seconds = time.monotonic() - started
    is_counted = name != "yardstick"
    summary = f"{passed} passed, {len(failed)} failed," if is_counted else f"\n{text}timed"
    print(f"{name}: {summary} in {seconds:.0f} s")
    for case in failed[:20]:
        print(f"  {case}")
    for log, trouble in zip(logs, troubles, strict=True):
        if trouble:
            print(f"  {log} {trouble}")
    sys.stdout.flush()
    return (passed > 0 or not is_counted) and not any(troubles)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--simulated", action="store_true", help="use the simulated driver")
    parser.add_argument("--patient", action="store_true", help="stop no part for its time")
    parser.add_argument("--logs", type=Path, default=Path("gpu-kit-logs"), help="a folder")
    options = parser.parse_args()
    options.logs.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        with tarfile.open(KIT / "files.tar.xz") as files:
            files.extractall(folder, filter="data")
        environment = os.environ | {
            "TENUTO_CACHE_SIZE": "0",
            "TENUTO_VERIFY": "1",
            "PYTHONPATH": str(Path(folder, "python")),
            "PYTHONUNBUFFERED": "1",
        }
        # The C++ tests use PyTorch's cuBLAS.
        libraries = [path for home in sys.path for path in Path(home).glob("nvidia/*/lib")]
        if options.simulated:
            libraries = [Path(folder, "simulator")]
            environment["KIT_IS_SIMULATED"] = "1"
        inherited = filter(None, [os.environ.get("LD_LIBRARY_PATH")])
        environment["LD_LIBRARY_PATH"] = os.pathsep.join([*map(str, libraries), *inherited])
        failed = [name for name in options.parts if not passes(name, folder, environment, options)]
    print(f"failed: {', '.join(failed)}" if failed else "passed")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
