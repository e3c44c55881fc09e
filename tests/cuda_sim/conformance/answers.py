"""Records a driver's answers, or holds the simulator's to them.

answers.py record SOURCE CASES TRANSCRIPT > answers.txt
answers.py check ANSWERS TRANSCRIPT

A kernel's output is recorded as a hash, unless BOUNDS lets it differ. Then its first values
are kept. ANSWERS may also be a card's whole transcript, which shows where two differ.
The questions in KNOWN_DIFFERENCES are held to the answers given there, and not to the card's.
"""

import base64
import collections
import hashlib
import itertools
import math
import re
import struct
import sys
import zlib
from pathlib import Path

from generate import FORMATS, width

# Where the simulator may differ from the card: (kernels, units in the last place, absolute error).
# All of these kernels use an approximate instruction. Each bound is near what the card needed.
BOUNDS = [
    (r"ptx_(sin|cos)_approx", 2, 2**-18),
    (r"ptx_lg2_approx", 2, 2**-22),
    (r"ptx_tanh_approx_f32", 2**7, 0),
    (r"ptx_\w+_approx_ftz_f64", 2**32, 0),
    (r"ptx_\w+_(approx|full)", 2, 0),
    (r"nv_lgamma_f32", 4, 0),
    (r"nv_(exp2?|sigmoid|a?tanh?|asinh?|acos|sinh|cosh|erfc?|hypot|r?sqrt)_f32", 2, 0),
    (r"nv_rsqrt_f64", 1, 0),
]
# Where the simulator is stricter on purpose: (why, {question: what the simulator must answer}).
KNOWN_DIFFERENCES = [
    (
        "The card let a read just past an allocation through, so no later call failed.",
        {
            "fault: cuStreamSynchronize(stream)": "700",
            "fault: cuCtxSynchronize()": "700",
            "fault: cuStreamQuery(stream)": "700",
            "fault: cuMemAlloc(&q, 4)": "700",
            "fault: cuMemcpyDtoH(&n, p, 4)": "700",
            "fault: cuStreamCreate(&other, 0)": "700",
            "fault: cuMemFree(p)": "700",
        },
    ),
    (
        "The card loaded a module with more static shared memory than the documented 48 KiB.",
        {"modules: static shared 49153": "218 with a log"},
    ),
    (
        "cuBLAS does not check for a negative batch: by type, it multiplies or fails to launch.",
        {
            "gemm f16: .batch = -1": "7",
            "gemm bf16: .batch = -1": "7",
            "gemm f32: .batch = -1": "7",
            "gemm f64: .batch = -1": "7",
            "gemm f16: .batch = -1 gives": "as gemm f16: .batch = 0 gives",
            "gemm f64: .batch = -1 gives": "as gemm f64: .batch = 0 gives",
        },
    ),
    (
        "cuBLAS took a workspace that lacks the documented alignment of 256 bytes.",
        {"blas: cublasSetWorkspace(handle, reinterpret_cast<void*>(Zeros(1024) + 4), 512)": "7"},
    ),
]
# No card has been asked these yet. The answers are those of NVIDIA's documents.
FROM_DOCUMENTS = {
    "pools: cuMemPoolCreate(&pool, &properties)": "0",
    "pools: cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &everything)": "0",
    "pools: cuMemAllocFromPoolAsync(&p, size_t{1} << 40, pool, nullptr)": "2",
    "pools: cuMemAllocFromPoolAsync(&p, 8, pool, nullptr)": "0",
    "pools: p % 256": "0",
    "pools: cuMemsetD32Async(p, 7, 1, nullptr)": "0",
    "pools: Take(p)": "7",
    "pools: cuMemFreeAsync(p, nullptr)": "0",
    "pools: cuMemPoolTrimTo(pool, 0)": "0",
}
# The device attributes that the simulator has. Most others belong to one machine, or to textures.
ATTRIBUTES = {*range(1, 11), 12, 13, *range(16, 21), 31, *range(36, 40), 41, 75, 76, 78, 81, 82}
ATTRIBUTES |= {97, 99, 106, 111, 115}


def is_skipped(question: str) -> bool:
    return question.startswith("device: attribute") and int(question.split()[-1]) not in ATTRIBUTES


def read(path: str) -> dict[str, str]:
    """Leaves out the complaints that the real cuBLAS prints among the answers."""
    lines = Path(path).read_text().splitlines()
    return dict(line.split("\t") for line in lines if not line.startswith(" ** On entry to "))


def values(kind: str, data: bytes) -> list[int]:
    size = width(kind)
    return [int.from_bytes(data[i : i + size], "little") for i in range(0, len(data), size)]


def as_float(kind: str, bits: int) -> float:
    if kind == "bf16":
        return as_float("f32", bits << 16)
    code = {"f16": "<e", "f32": "<f", "f64": "<d"}[kind]
    return struct.unpack(code, bits.to_bytes(width(kind), "little"))[0]


def without_payloads(kind: str, data: bytes) -> bytes:
    """Makes all f64 NaNs one. Which of two survives is up to the compiler, on either side."""
    if kind != "f64":
        return data
    floats = [math.nan if math.isnan(x) else x for (x,) in struct.iter_unpack("<d", data)]
    return struct.pack(f"<{len(floats)}d", *floats)


def digest(kind: str, data: bytes) -> str:
    return hashlib.sha256(without_payloads(kind, data)).hexdigest()[:12]


def is_close(kind: str, got: int, want: int, ulps: int, absolute: float) -> bool:
    if got == want or kind not in FORMATS:
        return got == want
    x, y = as_float(kind, got), as_float(kind, want)
    if math.isnan(x) or math.isnan(y):
        return math.isnan(x) and math.isnan(y)
    return abs(got - want) <= ulps or abs(x - y) < absolute


def judge(question: str, got: str, want: str) -> str:
    """Returns "exact", "within bounds" or what is wrong."""
    if got == want:
        return "exact"
    if not got.startswith("bytes "):
        return f"{got}, and not {want}"
    _, kind, text = got.split()
    data, form, payload = bytes.fromhex(text), want.split()[0], want.split()[-1]
    if form == "hash":
        return "exact" if digest(kind, data) == payload else "other bits"
    expected = (
        bytes.fromhex(payload) if form == "bytes" else zlib.decompress(base64.b85decode(payload))
    )
    data, expected = without_payloads(kind, data), without_payloads(kind, expected)
    if data.startswith(expected):
        return "exact"
    bound = next((row[1:] for row in BOUNDS if re.search(row[0], question)), None)
    for i, (x, y) in enumerate(zip(values(kind, data), values(kind, expected), strict=False)):
        if x != y and not (bound and is_close(kind, x, y, *bound)):
            return f"element {i} is {x:#x}, and not {y:#x}"
    return "within bounds"


def record(source: str, cases: str, transcript: str) -> None:
    print("source", source, sep="\t")
    first_asked: dict[str, str] = {}
    binary = re.findall(r"^\w+ (\w+) \S+ binary", Path(cases).read_text(), re.M)
    for question, answer in read(transcript).items():
        if answer.startswith("bytes "):
            _, kind, text = answer.split()
            data = bytes.fromhex(text)
            answer = "hash " + digest(kind, data)
            if any(re.search(row[0], question) for row in BOUNDS):
                kept = data[: width(kind) * (1280 if question.split()[-1] in binary else 256)]
                answer = "values " + base64.b85encode(zlib.compress(kept, 9)).decode()
                if first_asked.setdefault(answer, question) != question:
                    answer = "as " + first_asked[answer]
        if not is_skipped(question):
            print(question, answer, sep="\t")


def check(answers: str, transcript: str) -> None:
    wanted, got = read(answers), read(transcript)
    print("The answers are from:", wanted.pop("source", answers))
    stricter = {question: want for _, rows in KNOWN_DIFFERENCES for question, want in rows.items()}
    wanted = FROM_DOCUMENTS | wanted | stricter
    passes = ["exact", "within bounds", "known differences"]
    tally: collections.Counter[str] = collections.Counter()
    for question in itertools.filterfalse(is_skipped, wanted | got):
        want = wanted.get(question, "nothing")
        want = wanted[want[3:]] if want.startswith("as ") else want
        verdict = (
            judge(question, got.get(question, "nothing"), want)
            if question in wanted
            else "no answer is recorded"
        )
        if verdict not in passes:
            print(f"{question}: {verdict}")
            verdict = "wrong"
        elif question in stricter:
            verdict = "known differences"
        tally[verdict] += 1
    print(", ".join(f"{tally[v]} {v}" for v in [*passes, "wrong"]))
    sys.exit(tally["wrong"] > 0)


if __name__ == "__main__":
    {"record": record, "check": check}[sys.argv[1]](*sys.argv[2:])
