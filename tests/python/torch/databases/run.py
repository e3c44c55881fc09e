"""Runs PyTorch's op_db, module_db and optim_db on the device, against eager and verdicts.txt.

It fails on a wrong answer, a crash, or a verdict that is worse than the recorded one.
"""

import os

# Eager is held to one set of kernels, so that no verdict depends on the processor.
os.environ |= {"ATEN_CPU_CAPABILITY": "avx2", "MKL_CBWR": "COMPATIBLE", "OMP_NUM_THREADS": "1"}
os.environ |= {"TENUTO_STRICT": "0"}

import argparse
import collections
import faulthandler
import fnmatch
import multiprocessing
import sys
import time
import warnings
from pathlib import Path

import cases
import excuses
import torch
from judge import TELLING, Verdict, judge

VERDICTS = Path(__file__).with_name("verdicts.txt")
FORMAT = "tenuto.verdicts 1"
COLUMNS = [*(str(dtype).removeprefix("torch.") for dtype in cases.DTYPES), "errors", "spoiled"]
SECONDS_FOR_AN_ENTRY = 900


def read_verdicts(path):
    lines = [line for line in path.read_text().splitlines() if not line.startswith("#")]
    if lines[:1] != [FORMAT]:
        raise ValueError(f"{path}: the first line must be {FORMAT!r}")
    return {name: letters for letters, name in map(str.split, lines[1:])}


def write_verdicts(path, verdicts):
    legend = ", ".join(f"{v.value} {v.name.lower().replace('_', ' ')}" for v in Verdict)
    lines = [
        FORMAT,
        f"# Written by run.py --record, for PyTorch {torch.__version__.split('+')[0]}.",
    ]
    lines += [f"# Columns: {' '.join(COLUMNS)}", f"# Letters: {legend}"]
    lines += [f"{letters} {name}" for name, letters in sorted(verdicts.items())]
    path.write_text("\n".join(lines) + "\n")


def steps_back(letters, recorded):
    """The columns whose verdict is worse than the recorded one."""
    rank = [verdict.value for verdict in Verdict].index
    columns = zip(COLUMNS, letters, recorded, strict=True)
    return [
        f"{column} was {old} and is {new}" for column, new, old in columns if rank(new) > rank(old)
    ]


def runs_natively(case):
    return judge(case)[0] == Verdict.AGREES


def cases_of(entry, column, depth):
    torch.manual_seed(0)
    if column == "errors":
        return list(entry.error_cases())
    try:
        if column == "spoiled":
            return list(entry.spoiled_cases(cases.SPOILED_SAMPLES * depth, runs_natively))
        dtype = getattr(torch, column)
        return list(entry.cases(dtype, cases.SAMPLES[dtype] * depth))
    except Exception:  # PyTorch cannot make the samples in this dtype
        return []


def judge_column(entry, column, depth):
    verdicts = [Verdict.UNTESTED]
    for case in cases_of(entry, column, depth):
        if excuses.is_excused(entry.name, case):
            continue
        verdict, cause = judge(case, not excuses.NO_VALUES.fullmatch(entry.name))
        if cause:
            cause = " ".join(cause.split())[:300]
            print(f"{entry.name} {column} ({case.label}): {verdict.name}: {cause}", flush=True)
        verdicts.append(verdict)
    return max(verdicts, key=TELLING.index)


def in_workers(function, tasks):
    """Yields `function(*task)` for each. A task that kills or hangs its process gives CRASHES."""

    def work(start, pipe):
        for task in tasks[start:]:
            pipe.send(function(*task))

    done = 0
    while done < len(tasks):
        ours, theirs = multiprocessing.Pipe(duplex=False)
        worker = multiprocessing.get_context("fork").Process(target=work, args=(done, theirs))
        worker.start()
        theirs.close()
        try:
            while done < len(tasks):
                done += 1
                if not ours.poll(SECONDS_FOR_AN_ENTRY):
                    raise EOFError
                yield ours.recv()
        except EOFError:
            yield Verdict.CRASHES
        finally:
            worker.kill()
            worker.join()


def print_counts(verdicts):
    for database in sorted({name.partition("/")[0] for name in verdicts}):
        rows = [row for name, row in verdicts.items() if name.startswith(f"{database}/")]
        by_entry = collections.Counter(max(map(Verdict, row), key=TELLING.index) for row in rows)
        by_column = collections.Counter(map(Verdict, "".join(rows)))
        for unit, counts in (("entries", by_entry), ("verdicts", by_column)):
            parts = (f"{counts[v]} {v.name.lower()}" for v in Verdict if counts[v])
            print(f"{database}_db: {counts.total()} {unit}: {', '.join(parts)}")


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="such as op/add or 'module/*'")
    parser.add_argument("--shard", default="0/1", help="I/N: every Nth entry, from the Ith")
    parser.add_argument("--record", action="store_true", help="rewrite these entries' verdicts")
    parser.add_argument("--depth", type=int, default=1, help="run this many times the samples")
    parser.add_argument("--column", choices=COLUMNS, help="run only this dtype or kind of case")
    options = parser.parse_args()
    options.is_standard = options.depth == 1 and not options.column
    if options.record and not options.is_standard:
        parser.error("verdicts are recorded at depth 1, for all columns")
    return options


def main():
    options, start = parse_options(), time.monotonic()
    faulthandler.enable()
    warnings.simplefilter("ignore")
    torch.backends.mkldnn.set_flags(False)  # oneDNN chooses its kernels by the processor
    torch.backends.nnpack.set_flags(False)
    entries, recorded = cases.entries(), read_verdicts(VERDICTS)
    for pattern in options.patterns:
        if not fnmatch.filter(entries, pattern):
            return f"no entry matches {pattern!r}"
    first, stride = map(int, options.shard.split("/"))
    names = [n for n in entries if any(fnmatch.fnmatch(n, p) for p in options.patterns)]
    names = names[first::stride]
    columns = [options.column] if options.column else COLUMNS
    tasks = [(entries[name], column, options.depth) for name in names for column in columns]
    results, verdicts, faults = in_workers(judge_column, tasks), {}, []
    for name in names:
        letters = verdicts[name] = "".join(next(results).value for _ in columns)
        if Verdict.WRONG.value in letters or Verdict.CRASHES.value in letters:
            faults.append(f"{name}: {letters}")
        elif options.is_standard and not options.record:
            worse = steps_back(letters, recorded[name]) if name in recorded else ["not recorded"]
            faults += [f"{name}: {step}" for step in worse]
    results.close()
    if options.record:
        kept = {name: row for name, row in read_verdicts(VERDICTS).items() if name in entries}
        write_verdicts(VERDICTS, kept | verdicts)
    print_counts(verdicts)
    print(f"{len(faults)} faults in {time.monotonic() - start:.0f} s", *faults, sep="\n")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
