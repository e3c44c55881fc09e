"""Runs models from the Hugging Face hub through torch.compile, and compares them with eager.

    ./run python examples/hub_models.py [--sizes 20] [MODEL...]

Each model sees inputs of that many sizes. It passes if its outputs are within 1e-4 of eager's, as a
share of their largest magnitude; if Tenuto ran every call and token with no fallback; and if Tenuto
compiled at most once for each graph. A graph break is an error.
"""

import argparse
import dataclasses
import random
import sys
import time
from collections.abc import Callable
from typing import Any

import tenuto
import torch
import transformers
from torch._dynamo.utils import counters

TOLERANCE = 1e-4
NEW_TOKENS = 4

Inputs = dict[str, torch.Tensor]


@dataclasses.dataclass(frozen=True)
class Model:
    loader: str  # a class in transformers
    inputs: Callable[[int, int], Inputs]  # for a batch size and a length
    run: Callable[[Any, Inputs], torch.Tensor]
    steps: int = 1  # the graphs that one call must run


def text(batch: int, length: int) -> Inputs:
    mask = torch.ones(batch, length, dtype=torch.int64)
    mask[1:, : length // 3] = 0
    return {"input_ids": torch.randint(1000, 30000, (batch, length)), "attention_mask": mask}


def images(batch: int, length: int) -> Inputs:
    return {"pixel_values": torch.randn(batch, 3, 72 + 3 * length, 240 - 2 * length)}


def speech(batch: int, length: int) -> Inputs:
    return {
        "input_features": torch.randn(batch, 80, 3000),
        "decoder_input_ids": torch.randint(1000, 30000, (batch, length)),
    }


def generate(model: Any, inputs: Inputs) -> torch.Tensor:
    """The logits of every step. A different token would change all those that follow it."""
    result = model.generate(
        **inputs,
        min_new_tokens=NEW_TOKENS,
        max_new_tokens=NEW_TOKENS,
        output_logits=True,
        return_dict_in_generate=True,
    )
    return torch.stack(result.logits)


def first_output(model: Any, inputs: Inputs) -> torch.Tensor:
    return model(**inputs)[0]


MODELS = {
    "sentence-transformers/all-MiniLM-L6-v2": Model("AutoModel", text, first_output),
    "distilbert/distilgpt2": Model("AutoModelForCausalLM", text, generate, NEW_TOKENS),
    "google-t5/t5-small": Model("AutoModelForSeq2SeqLM", text, generate, 1 + NEW_TOKENS),
    "microsoft/resnet-50": Model("AutoModelForImageClassification", images, first_output),
    "openai/whisper-tiny": Model("AutoModelForSpeechSeq2Seq", speech, first_output),
}


@dataclasses.dataclass
class Result:
    graphs: int = 0
    compiles: int = 0
    fallbacks: int = 0
    calls_missed: int = 0
    error: float = 0
    eager_seconds: float = 0  # these two leave out the calls that compiled
    tenuto_seconds: float = 0

    def passed(self) -> bool:
        is_native = self.fallbacks == 0 and self.calls_missed == 0
        return is_native and 0 < self.compiles <= self.graphs and self.error <= TOLERANCE


def timed(spec: Model, model: Any, inputs: Inputs) -> tuple[torch.Tensor, float]:
    start = time.perf_counter()
    return spec.run(model, inputs), time.perf_counter() - start


def measure(name: str, size_count: int) -> Result:
    spec = MODELS[name]
    eager, ours = (
        getattr(transformers, spec.loader).from_pretrained(name).eval() for _ in range(2)
    )
    torch._dynamo.reset()
    counters.clear()
    tenuto.reset_metrics()
    # `generate` calls the encoder by itself, so that needs compiling too.
    is_encoder_apart = spec.run is generate and ours.config.is_encoder_decoder
    for module in [ours, ours.get_encoder()] if is_encoder_apart else [ours]:
        module.compile(backend="tenuto", dynamic=True, fullgraph=True, options={"freeze": True})

    torch.manual_seed(0)
    result = Result()
    for i, length in enumerate(random.Random(0).sample(range(5, 64), size_count)):
        inputs = spec.inputs((2, 1, 3)[i % 3], length)
        want, eager_seconds = timed(spec, eager, inputs)
        before = tenuto.metrics()
        got, tenuto_seconds = timed(spec, ours, inputs)
        after = tenuto.metrics()
        result.calls_missed += after.executions - before.executions < spec.steps
        error = ((got - want).abs().max() / want.abs().max()).nan_to_num(float("inf"))
        result.error = max(result.error, float(error))
        if after.compiles == before.compiles:
            result.eager_seconds += eager_seconds
            result.tenuto_seconds += tenuto_seconds
    result.graphs = counters["stats"]["unique_graphs"]
    result.compiles, result.fallbacks = tenuto.metrics().compiles, tenuto.metrics().fallbacks
    return result


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("models", nargs="*", metavar="MODEL", help=f"of {', '.join(MODELS)}")
    parser.add_argument("--sizes", type=int, default=20, choices=range(1, 60), metavar="1..59")
    options = parser.parse_args()
    if unknown := set(options.models) - set(MODELS):
        parser.error(f"no such model: {', '.join(sorted(unknown))}")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()

    print(
        "| model | graphs | compiles | fallbacks | calls missed | error | eager | Tenuto | result |"
    )
    print("|---" * 9 + "|")
    failures = 0
    for name in options.models or MODELS:
        with torch.no_grad():
            r = measure(name, options.sizes)
        failures += not r.passed()
        print(
            f"| {name} | {r.graphs} | {r.compiles} | {r.fallbacks} | {r.calls_missed} "
            f"| {r.error:.1e} | {r.eager_seconds:.2f} s | {r.tenuto_seconds:.2f} s "
            f"| {'pass' if r.passed() else 'FAIL'} |",
            flush=True,
        )
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
