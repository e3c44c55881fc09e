"""What the device offers besides ops, and the libraries that lean on it."""

import copy
import gc
import io
import os
import pickle
import subprocess
import sys
from multiprocessing.reduction import ForkingPickler

import pytest
import safetensors.torch
import torch
from checks import assert_same, compiled, runs_natively
from torch import nn
from torch.utils.checkpoint import checkpoint

DEVICE = "tenuto"


def test_the_accelerator_counts_memory():
    gc.collect()
    torch.accelerator.synchronize()
    torch.accelerator.reset_peak_memory_stats()
    before = torch.accelerator.memory_allocated()
    held = torch.ones(1 << 20, device=DEVICE).cumsum(0)
    torch.accelerator.synchronize()
    size = held.nbytes
    assert torch.accelerator.memory_allocated() >= before + size
    del held
    torch.accelerator.empty_cache()
    assert torch.accelerator.memory_allocated() < before + size
    assert torch.accelerator.max_memory_allocated() >= before + size
    assert torch.accelerator.current_accelerator().type == DEVICE


def test_pinned_memory():
    pinned = torch.arange(3).pin_memory()
    assert pinned.is_pinned() and not torch.arange(3).is_pinned()
    assert pinned.to(DEVICE, non_blocking=True).tolist() == [0, 1, 2]


def test_there_is_one_device():
    with pytest.raises(RuntimeError, match="only tenuto:0"):
        torch.ones(1, device="tenuto:1")


def test_a_storage_is_resized_under_its_views():
    x = torch.arange(4.0, device=DEVICE)
    tail = x[2:]
    x.untyped_storage().resize_(32)
    x.resize_(8)[2] = 9
    assert (tail.tolist(), x.untyped_storage().nbytes()) == ([9, 3], 32)


def test_a_generator_of_its_own_leaves_the_default_one_alone():
    state = torch.tenuto.get_rng_state()
    generator = torch.Generator(DEVICE).manual_seed(1)
    saved = generator.get_state()
    first, second = (torch.randn(9, device=DEVICE, generator=generator).tolist() for _ in range(2))
    assert first != second
    assert torch.randn(9, device=DEVICE, generator=generator.set_state(saved)).tolist() == first
    copied = copy.deepcopy(generator)
    assert torch.randn(9, device=DEVICE, generator=copied).tolist() == second
    assert torch.equal(torch.tenuto.get_rng_state(), state)


def test_autocast_casts_as_on_the_cpu():
    model = nn.Sequential(nn.Linear(8, 8), nn.LayerNorm(8), nn.GELU(), nn.Linear(8, 3))
    x, labels = torch.randn(5, 8), torch.randint(3, (5,))

    def run(device):
        moved = copy.deepcopy(model).to(device)
        with torch.autocast(device, torch.bfloat16):
            logits = moved(x.to(device))
            loss = nn.functional.cross_entropy(logits, labels.to(device))
        loss.backward()
        return [t.detach().cpu() for t in (logits, loss, moved[0].weight.grad)]

    with runs_natively():
        assert_same(run(DEVICE), run("cpu"), 0.02)


def test_an_error_in_a_hook_is_raised():
    x = torch.ones(3, device=DEVICE, requires_grad=True)
    x.register_hook(lambda _: 1 // 0)
    with pytest.raises(ZeroDivisionError):
        x.sum().backward()


@pytest.mark.parametrize("kind", ["fused", "foreach"])
@pytest.mark.parametrize(
    ("optimizer", "settings"),
    [
        (torch.optim.AdamW, {"amsgrad": True}),
        (torch.optim.Adam, {"weight_decay": 0.1, "maximize": True}),
        (torch.optim.SGD, {"momentum": 0.9, "nesterov": True}),
    ],
)
def test_optimisers(optimizer, settings, kind):
    def run(device, **how):
        weights = [torch.linspace(-1, 1, n).to(device).requires_grad_() for n in (3, 5)]
        stepper = optimizer(weights, lr=0.1, **settings, **how)
        for _ in range(3):
            stepper.zero_grad()
            sum(w.sin().square().sum() for w in weights).backward()
            nn.utils.clip_grad_norm_(weights, 1.0)
            stepper.step()
        return [w.detach().cpu() for w in weights]

    with runs_natively():
        assert_same(run(DEVICE, **{kind: True}), run("cpu"), 1e-5)


def test_a_scaler_skips_a_step_that_overflowed():
    weight = torch.ones(2, device=DEVICE, requires_grad=True)
    optimizer, scaler = torch.optim.SGD([weight], 0.5), torch.amp.GradScaler(DEVICE, 4.0)
    for factor in (float("inf"), 1.0):
        optimizer.zero_grad()
        scaler.scale((weight * factor).sum()).backward()
        scaler.step(optimizer)
        scaler.update()
    assert (weight.tolist(), scaler.get_scale()) == ([0.5, 0.5], 2)


def test_second_derivatives_through_attention_and_a_checkpoint():
    def block(q):
        with nn.attention.sdpa_kernel(nn.attention.SDPBackend.MATH):
            attended = nn.functional.scaled_dot_product_attention(q, q, q)
        return nn.functional.gelu(nn.functional.layer_norm(attended, [8])).softmax(-1)

    def run(device):
        q = torch.linspace(0, 40, 48).sin().view(1, 2, 3, 8).to(device).requires_grad_()
        loss = checkpoint(block, q, use_reentrant=False).square().sum()
        (first,) = torch.autograd.grad(loss, q, create_graph=True)
        return torch.autograd.grad(first.square().sum(), q)[0].cpu()

    with runs_natively():
        assert_same(run(DEVICE), run("cpu"), 1e-4)


def test_safetensors_sees_tied_weights(tmp_path):
    model = nn.Sequential(nn.Embedding(5, 4), nn.Linear(4, 5)).to(DEVICE)
    model[1].weight = model[0].weight
    safetensors.torch.save_model(model, tmp_path / "tied.safetensors")
    stored = safetensors.torch.load_file(tmp_path / "tied.safetensors")
    assert sorted(stored) == ["0.weight", "1.bias"]
    assert_same(stored["0.weight"], model[0].weight.detach().cpu())


@pytest.mark.parametrize("dtype", [torch.uint16, torch.float8_e4m3fn, torch.complex64])
def test_any_dtype_is_saved_and_sent(dtype):
    x, file = torch.arange(6).to(dtype), io.BytesIO()
    torch.save(x.to(DEVICE), file)
    file.seek(0)
    for back in (torch.load(file), pickle.loads(ForkingPickler.dumps(x.to(DEVICE)))):
        assert (back.device.type, back.cpu().tolist()) == (DEVICE, x.tolist())


def tiny_decoder(family="Llama"):
    import transformers

    sizes = {"vocab_size": 64, "hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 1}
    config = getattr(transformers, f"{family}Config")(
        **sizes, num_attention_heads=4, num_key_value_heads=2, pad_token_id=0
    )
    torch.manual_seed(0)
    return transformers.AutoModelForCausalLM.from_config(config).eval()


@pytest.mark.parametrize("family", ["Llama", "Mixtral"])
def test_beams_and_sampling(family):
    model, prompt = tiny_decoder(family), torch.tensor([[3, 5, 9]])
    want = model.generate(prompt, max_new_tokens=4, num_beams=3)
    model, prompt = model.to(DEVICE), prompt.to(DEVICE)
    with runs_natively():
        assert model.generate(prompt, max_new_tokens=4, num_beams=3).tolist() == want.tolist()
        sampled = model.generate(prompt, max_new_tokens=4, do_sample=True, top_k=1, top_p=0.9)
        assert torch.equal(sampled, model.generate(prompt, max_new_tokens=4))


def test_experts_under_torch_compile():
    model, prompt = tiny_decoder("Mixtral"), torch.tensor([[3, 5, 9]])
    with torch.no_grad(), runs_natively():
        assert_same(compiled(model)(prompt).logits, model(prompt).logits, 1e-5)


def test_compiling_a_model_on_the_device_leaves_it_to_the_device():
    layer, x = nn.utils.parametrizations.weight_norm(nn.Linear(3, 2)), torch.randn(4, 3)
    want = torch.autograd.grad(layer(x).square().sum(), [*layer.parameters()])
    layer.to(DEVICE)
    with runs_natively():
        loss = compiled(lambda x: layer(x).square().sum())(x.to(DEVICE))
        got = [each.cpu() for each in torch.autograd.grad(loss, [*layer.parameters()])]
    assert_same(got, want, 1e-5)


def test_lora_with_trainer_follows_the_cpu(tmp_path, monkeypatch):
    import peft
    import transformers
    from accelerate.state import AcceleratorState

    def losses(device):
        AcceleratorState._reset_state(reset_partial_state=True)
        monkeypatch.setenv("ACCELERATE_TORCH_DEVICE", device)
        model = peft.get_peft_model(tiny_decoder(), peft.LoraConfig(task_type="CAUSAL_LM"))
        settings = {"max_steps": 3, "logging_steps": 1, "save_steps": 3, "learning_rate": 0.01}
        arguments = transformers.TrainingArguments(tmp_path / device, report_to=[], **settings)
        rows = [{"input_ids": row, "labels": row} for row in torch.arange(60).view(10, 6)]
        trainer = transformers.Trainer(model, arguments, train_dataset=rows)
        trainer.train()
        assert model.device.type == device
        return torch.tensor([entry["loss"] for entry in trainer.state.log_history[:3]])

    with runs_natively():
        assert_same(losses(DEVICE), losses("cpu"), 1e-4)


def run_apart(program):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, "-c", program], check=True, env=environment)


def test_the_device_may_be_imported_late_and_exporting_does_not_add_it(tmp_path):
    run_apart(f"""
import tenuto, torch
torch.ones(1, requires_grad=True).sum().backward()
program = torch.export.export(torch.nn.Linear(2, 3), (torch.ones(5, 2),))
tenuto.save_exported({str(tmp_path / "linear.tenuto")!r}, program)
assert not torch.accelerator.is_available()

release, torch.__version__ = torch.__version__, "2.3.0"
try:
    import tenuto.torch
    raise AssertionError("it has no build for this release")
except ImportError as error:
    assert "2.3.0" in str(error) and "torch.compile" in str(error)
torch.__version__ = release

import tenuto.torch
x = torch.ones(2, device="tenuto", requires_grad=True)
(x * 2).sum().backward()
assert x.grad.tolist() == [2, 2]
""")


def test_openmp_gives_up_idle_cores_soon_unless_the_user_has_chosen():
    program = "import ctypes, torch, tenuto.torch\n"
    program += "print(ctypes.CDLL(torch._C.__file__).kmp_get_blocktime())"
    for chosen, milliseconds in [({}, 1), ({"KMP_BLOCKTIME": "30"}, 30)]:
        printed = subprocess.check_output([sys.executable, "-c", program], env=os.environ | chosen)
        assert int(printed) == milliseconds
