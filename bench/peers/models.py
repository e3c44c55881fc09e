"""Models from the hub, each with a stream of inputs whose sizes change."""

import random
import re
from collections.abc import Callable
from pathlib import Path

import torch
from engines import Stream

LICENSE = Path(__file__).resolve().parents[2] / "LICENSE"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"


class FirstOutput(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, name: str, *inputs: str) -> None:
        import transformers

        super().__init__()
        self.model = transformers.AutoModel.from_pretrained(name)
        self.inputs = inputs

    def forward(self, *args: torch.Tensor) -> torch.Tensor:
        return self.model(**dict(zip(self.inputs, args, strict=True)))[0]


def sentences() -> list[str]:
    """Those of the Apache licence, which run from a few words to over a hundred."""
    text = " ".join(LICENSE.read_text().split())
    return [s for s in re.split(r"(?<=[a-z)\"]\.) ", text) if len(s.split()) > 2]


def minilm(batch: int) -> tuple[torch.nn.Module, Stream]:
    import transformers

    texts = sentences()
    tokenizer = transformers.AutoTokenizer.from_pretrained(MINILM)
    batches = [
        tokenizer(texts[i : i + batch], padding=True, return_tensors="pt")
        for i in range(0, len(texts) - batch + 1, batch)
    ]
    stream = [(b["input_ids"], b["attention_mask"]) for b in batches]
    return FirstOutput(MINILM, "input_ids", "attention_mask").eval(), stream


def resnet() -> tuple[torch.nn.Module, Stream]:
    sides = random.Random(0).sample(range(128, 320), 16)
    stream = [(torch.randn(1, 3, *sides[i : i + 2]),) for i in range(0, len(sides), 2)]
    return FirstOutput("microsoft/resnet-50", "pixel_values").eval(), stream


MODELS: dict[str, Callable[[], tuple[torch.nn.Module, Stream]]] = {
    "MiniLM, 1 sentence": lambda: minilm(1),
    "MiniLM, 8 sentences": lambda: minilm(8),
    "ResNet-50": resnet,
}
