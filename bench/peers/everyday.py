"""Unchanged PyTorch code on the device and under torch.compile, beside eager."""

import random
import time
from collections.abc import Callable
from typing import Any

import torch
from models import sentences

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPT = "The three things that every musician should know about a fugue are"
Figures = dict[str, Any]

SMALL_OPS: dict[str, Callable[[torch.Tensor, torch.Tensor], torch.Tensor]] = {
    "add": lambda x, y: x + y,
    "scale": lambda x, _: x * 0.5,
    "tanh": lambda x, _: x.tanh(),
    "in place": lambda x, y: x.add_(y),
    "product": lambda x, y: x @ y,
    "softmax": lambda x, _: x.softmax(-1),
}


def _device(name: str) -> str:
    if name == "tenuto":
        import tenuto.torch  # noqa: F401
    return name


def _require_native(device: str) -> None:
    if device == "tenuto":
        import tenuto

        assert tenuto.metrics().fallbacks == 0, "an op fell back to PyTorch"


def _fastest(call: Callable[[], object], times: int) -> float:
    def seconds() -> float:
        start = time.perf_counter()
        call()
        return time.perf_counter() - start

    return min(seconds() for _ in range(times))


def small_ops(device: str) -> Figures:
    """Seconds for each op in a chain of 200 on [8, 8], with its share of running the chain."""
    y = (torch.eye(8) * 0.5).to(_device(device))

    def chain(op: Callable[..., torch.Tensor]) -> None:
        x = y.clone()
        for _ in range(200):
            x = op(x, y)
        x.cpu()

    figures = {name: _fastest(lambda op=op: chain(op), 200) / 200 for name, op in SMALL_OPS.items()}  # type: ignore[misc]
    _require_native(device)
    return figures


def _language_model(is_tiny: bool) -> tuple[Any, Any]:
    import transformers

    prompt = transformers.AutoTokenizer.from_pretrained(MODEL)(PROMPT, return_tensors="pt")
    if not is_tiny:
        return transformers.AutoModelForCausalLM.from_pretrained(MODEL, dtype="bfloat16"), prompt
    sizes = {"hidden_size": 24, "intermediate_size": 32, "head_dim": 8, "num_attention_heads": 3}
    config = transformers.AutoConfig.from_pretrained(MODEL, **sizes, vocab_size=64, dtype="float32")
    prompt["input_ids"] %= 64
    return transformers.AutoModelForCausalLM.from_config(config).eval(), prompt


def token(device: str, is_tiny: bool) -> Figures:
    """Seconds for each token of `generate`. The tiny model has all 30 layers, and a width of 24."""
    model, prompt = _language_model(is_tiny)
    model, prompt = model.to(_device(device)), prompt.to(device)

    def write(count: int) -> Any:
        settings = {"min_new_tokens": count, "max_new_tokens": count, "do_sample": False}
        return model.generate(**prompt, **settings).tolist()

    long, short = _fastest(lambda: write(33), 4), _fastest(lambda: write(1), 4)
    _require_native(device)
    return {"seconds": (long - short) / 32}


def first_answer(backend: str) -> Figures:
    model, prompt = _language_model(is_tiny=False)
    want = model(**prompt).logits.float()
    start = time.perf_counter()
    got = torch.compile(model, backend=backend, dynamic=True, fullgraph=True)(**prompt).logits
    seconds = time.perf_counter() - start
    assert (got - want).norm() < 0.05 * want.norm(), "the logits are too far off"
    _require_native(backend)
    return {"seconds": seconds}


def lora(device: str) -> Figures:
    """Twelve steps of `Trainer` in float32, on batches of four sentences of changing length."""
    import os

    os.environ["ACCELERATE_TORCH_DEVICE"] = _device(device)
    import peft
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    rows = [tokenizer(text, truncation=True, max_length=64) for text in sentences()]
    model = transformers.AutoModelForCausalLM.from_pretrained(MODEL, dtype="float32")
    model = peft.get_peft_model(model, peft.LoraConfig(task_type="CAUSAL_LM"))
    ends: list[float] = []

    class Clock(transformers.TrainerCallback):  # type: ignore[misc]
        def on_log(self, *_: Any, **__: Any) -> None:
            ends.append(time.perf_counter())

    settings = {"max_steps": 12, "logging_steps": 1, "learning_rate": 1e-3, "save_strategy": "no"}
    trainer = transformers.Trainer(
        model,
        transformers.TrainingArguments("out", per_device_train_batch_size=4, **settings),
        transformers.DataCollatorForLanguageModeling(tokenizer, mlm=False),
        random.Random(0).choices(rows, k=48),
        callbacks=[Clock()],
    )
    start = time.perf_counter()
    trainer.train()
    assert model.device.type == device, "Trainer chose another device"
    _require_native(device)
    losses = [entry["loss"] for entry in trainer.state.log_history[:12]]
    return {"losses": losses, "all": ends[11] - start, "step": (ends[11] - ends[3]) / 8}
