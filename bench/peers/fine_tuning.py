"""Fine-tunes models on batches of changing size, with dropout off."""

import random
import time
from itertools import cycle, islice
from typing import Any

import torch
from models import resnet_18, sentences

MODEL = "distilbert/distilbert-base-uncased"
STEPS, BATCH = 20, 8

Task = tuple[torch.nn.Module, list[dict[str, torch.Tensor]]]


def distilbert() -> Task:
    """The task is to tell whether a sentence of the licence speaks of the Work."""
    import transformers

    tokenizer, dice = transformers.AutoTokenizer.from_pretrained(MODEL), random.Random(0)
    result = []
    for length in dice.sample(range(16, 96), STEPS):
        texts = dice.sample(sentences(), BATCH)
        batch = tokenizer(texts, padding=True, truncation=True, max_length=length)
        fields = {name: batch[name] for name in ("input_ids", "attention_mask")}
        fields["labels"] = [int("Work" in text) for text in texts]
        result.append({name: torch.tensor(values) for name, values in fields.items()})
    off = dict.fromkeys(["dropout", "attention_dropout", "seq_classif_dropout"], 0.0)
    return transformers.AutoModelForSequenceClassification.from_pretrained(MODEL, **off), result


def resnet() -> Task:
    """Random weights, images and labels, at five sizes: Inductor takes a minute for each."""
    import transformers

    dice = random.Random(0)
    sizes = [dice.sample(range(96, 192), 2) for _ in range(5)]
    stream = [
        {"pixel_values": torch.randn(BATCH, 3, *size), "labels": torch.randint(10, (BATCH,))}
        for size in islice(cycle(sizes), STEPS)
    ]
    return transformers.ResNetForImageClassification(resnet_18(num_labels=10)), stream


TASKS = {"DistilBERT": distilbert, "ResNet-18": resnet}


def fine_tune(engine: str, task: str) -> dict[str, Any]:
    model, stream = TASKS[task]()
    model.train()
    device = "cpu"
    if engine == "tenuto-device":
        import tenuto.torch

        device = "tenuto"
        model.to(device)
    elif engine != "eager":
        model.compile(backend=engine, dynamic=True, fullgraph=True)
    # The fused optimiser is PyTorch's fastest on a CPU.
    optimizer = torch.optim.AdamW(model.parameters(), 2e-5, fused=device == "cpu")

    # Inductor compiles a convolutional network again for each size. So the stream goes by twice,
    # and only the second pass gives the time of a step.
    torch._dynamo.config.recompile_limit = STEPS
    losses, seconds = [], []
    for batch in 2 * stream:
        start = time.perf_counter()
        loss = model(**{name: tensor.to(device) for name, tensor in batch.items()}).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        if device != "cpu":
            tenuto.torch.sync()
        losses.append(loss.item())
        seconds.append(time.perf_counter() - start)
    figures = {
        "losses": losses[:STEPS],
        "first": sum(seconds[:STEPS]),
        "step": sum(seconds[STEPS:]) / STEPS,
    }
    if engine.startswith("tenuto"):
        import tenuto

        assert tenuto.metrics().fallbacks == 0, "an op fell back to PyTorch"
        assert tenuto.metrics().executions >= STEPS, "some steps did not run in Tenuto"
    return figures
