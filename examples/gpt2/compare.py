"""Checks `./run gpt2` against transformers, token for token, and prints both speeds.

Run it as `./run python examples/gpt2/compare.py`.
"""

import argparse
import os
import re
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import torch
from transformers import (
    AutoModelForCausalLM,
    AutoTokenizer,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)

RUN = Path(__file__).resolve().parents[2] / "run"
MODELS = ["distilbert/distilgpt2", "openai-community/gpt2"]
PROMPTS = [
    "The meaning of life is",
    "In 1843, Ada Lovelace wrote that the engine's real power wasn't",
    "Café naïve, 東京の天気は 🙂",
]
MAX_COMPILES = 4


@dataclass(frozen=True)
class Generation:
    ids: list[int]
    text: str
    tokens_a_second: float  # over the tokens after the first
    compiles: int = 0


class Stopwatch:
    """A streamer for `generate` that notes when the prompt and each new token arrive."""

    def __init__(self) -> None:
        self.arrivals: list[float] = []

    def put(self, _ids: torch.Tensor) -> None:
        self.arrivals.append(time.perf_counter())

    def end(self) -> None:
        pass

    def tokens_a_second(self) -> float:
        _prompt, first, *later = self.arrivals
        return len(later) / (later[-1] - first) if later else float("nan")


def run_tenuto(model: str, prompt: str, tokens: int) -> Generation:
    flags = [f"--model={model}", f"--prompt={prompt}", f"--tokens={tokens}", "--print_ids"]
    uncached = os.environ | {"TENUTO_CACHE_SIZE": "0"}  # the disk cache would hide compilations
    result = subprocess.run(
        [str(RUN), "gpt2", *flags], env=uncached, capture_output=True, check=False
    )
    log = result.stderr.decode(errors="replace")
    if result.returncode != 0:
        sys.exit(f"./run gpt2 failed:\n{log}")
    report = dict(re.findall(r"^([a-z ]+): ([\d. ]+)", log, re.MULTILINE))
    return Generation(
        ids=[int(token) for token in report["ids"].split()],
        text=result.stdout.decode().removesuffix("\n"),
        tokens_a_second=float(report.get("tokens a second", "nan")),
        compiles=int(report["compiles"]),
    )


def run_eager(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, prompt: str, tokens: int
) -> Generation:
    stopwatch = Stopwatch()
    with torch.inference_mode():
        ids = model.generate(
            **tokenizer(prompt, return_tensors="pt"),
            max_new_tokens=tokens,
            do_sample=False,
            pad_token_id=tokenizer.eos_token_id,
            streamer=stopwatch,
        )[0].tolist()
    return Generation(ids, tokenizer.decode(ids), stopwatch.tokens_a_second())


def fault_in(ours: Generation, eager: Generation) -> str | None:
    if ours.ids != eager.ids:
        return f"the tokens differ:\n  Tenuto {ours.ids}\n  eager  {eager.ids}"
    if ours.text != eager.text:
        return f"the text differs:\n  Tenuto {ours.text!r}\n  eager  {eager.text!r}"
    if ours.compiles > MAX_COMPILES:
        return f"{ours.compiles} compilations, more than {MAX_COMPILES}"
    return None


def table_row(model: str, prompt: str, runs: list[tuple[Generation, Generation]]) -> str:
    same = "yes" if all(ours.ids == eager.ids for ours, eager in runs) else "NO"
    compiles = max(ours.compiles for ours, _ in runs)
    our_speed = statistics.median(ours.tokens_a_second for ours, _ in runs)
    eager_speed = statistics.median(eager.tokens_a_second for _, eager in runs)
    speeds = f"{our_speed:.1f} | {eager_speed:.1f} | {our_speed / eager_speed:.2f}"
    return f"| {model} | {prompt} | {same} | {compiles} | {speeds} |"


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", default=MODELS, help="folders or hub names")
    parser.add_argument("--prompts", nargs="+", default=PROMPTS)
    parser.add_argument("--tokens", type=positive, default=60)
    parser.add_argument("--runs", type=positive, default=3, help="a speed is their median")
    options = parser.parse_args()

    rows: list[str] = []
    faults: list[str] = []
    for name in options.models:
        tokenizer = AutoTokenizer.from_pretrained(name)
        model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
        for prompt in options.prompts:
            print(f"{name}: {prompt}", file=sys.stderr)
            runs = [
                (
                    run_tenuto(name, prompt, options.tokens),
                    run_eager(model, tokenizer, prompt, options.tokens),
                )
                for _ in range(options.runs)
            ]
            rows.append(table_row(name, prompt, runs))
            faults += {f"{name}, {prompt!r}: {fault}" for run in runs if (fault := fault_in(*run))}

    print(
        "| model | prompt | same tokens | compiles | Tenuto, tokens/s | eager, tokens/s | ratio |"
    )
    print("|---|---|---|---|---|---|---|")
    print("\n".join(rows))
    print(f"\nPyTorch {torch.__version__}, {torch.get_num_threads()} threads.")
    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
