"""Runs models from the Hugging Face hub through torch.compile and on the device, beside eager.

    ./run python examples/hub_models.py [--sizes 20] [--routes compile device] [MODEL...]

Each model sees inputs of that many sizes. It passes if its outputs are within 1e-4 of eager's, as a
share of their largest magnitude; if Tenuto ran every call and token with no fallback; and, under
torch.compile, if Tenuto compiled at most once for each graph. A graph break is an error.
"""

import argparse
import dataclasses
import itertools
import logging
import random
import sys
import time
from collections.abc import Callable
from typing import Any

import tenuto
import tenuto.torch
import torch
import transformers
from torch._dynamo.utils import counters

TOLERANCE = 1e-4
NEW_TOKENS = 4
ROUTES = ["compile", "device"]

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


def squares(batch: int, _length: int) -> Inputs:
    return {"pixel_values": torch.randn(batch, 3, 224, 224)}


def sound(batch: int, length: int) -> Inputs:
    return {"input_values": torch.randn(batch, 4000 + 300 * length)}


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
    "sentence-transformers/all-mpnet-base-v2": Model("AutoModel", text, first_output),
    "HuggingFaceTB/SmolLM2-135M-Instruct": Model(
        "AutoModelForCausalLM", text, generate, NEW_TOKENS
    ),
    "google-t5/t5-small": Model("AutoModelForSeq2SeqLM", text, generate, 1 + NEW_TOKENS),
    "microsoft/resnet-50": Model("AutoModelForImageClassification", images, first_output),
    "google/vit-base-patch16-224": Model("AutoModelForImageClassification", squares, first_output),
    "facebook/dinov2-small": Model("AutoModel", images, first_output),
    "facebook/wav2vec2-base-960h": Model("AutoModelForCTC", sound, first_output),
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

    def passed(self, route: str) -> bool:
        is_native = self.fallbacks == 0 and self.calls_missed == 0
        compiled_once = route == "device" or self.compiles <= self.graphs
        return is_native and compiled_once and self.error <= TOLERANCE


def timed(spec: Model, model: Any, inputs: Inputs) -> tuple[torch.Tensor, float]:
    start = time.perf_counter()
    placed = {name: tensor.to(model.device) for name, tensor in inputs.items()}
    return spec.run(model, placed).cpu(), time.perf_counter() - start


def compile_model(spec: Model, model: Any) -> None:
    # `generate` calls the encoder by itself, so that needs compiling too.
    is_encoder_apart = spec.run is generate and model.config.is_encoder_decoder
    for module in [model, model.get_encoder()] if is_encoder_apart else [model]:
        module.compile(backend="tenuto", dynamic=True, fullgraph=True, options={"freeze": True})


def measure(name: str, route: str, size_count: int) -> Result:
    spec = MODELS[name]
    loader = getattr(transformers, spec.loader)
    eager, ours = (loader.from_pretrained(name, dtype=torch.float32).eval() for _ in range(2))
    torch._dynamo.reset()
    counters.clear()
    tenuto.reset_metrics()
    if route == "device":
        ours.to("tenuto")
    else:
        compile_model(spec, ours)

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
    parser.add_argument("--routes", nargs="+", choices=ROUTES, default=ROUTES)
    options = parser.parse_args()
    if unknown := set(options.models) - set(MODELS):
        parser.error(f"no such model: {', '.join(sorted(unknown))}")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    # Dynamo cannot trace a logger, and transformers calls one inside some models.
    torch._dynamo.config.ignore_logging_functions.add(logging.Logger.debug)

    columns = (
        "model, route, graphs, compiles, fallbacks, calls missed, error, eager, Tenuto, result"
    )
    print(f"| {columns.replace(',', ' |')} |")
    print("|---" * 10 + "|")
    failures = 0
    for name, route in itertools.product(options.models or MODELS, options.routes):
        with torch.no_grad():
            r = measure(name, route, options.sizes)
        failures += not r.passed(route)
        print(
            f"| {name} | {route} | {r.graphs} | {r.compiles} | {r.fallbacks} | {r.calls_missed} "
            f"| {r.error:.1e} | {r.eager_seconds:.2f} s | {r.tenuto_seconds:.2f} s "
            f"| {'pass' if r.passed(route) else 'FAIL'} |",
            flush=True,
        )
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
