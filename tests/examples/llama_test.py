"""The Llama example against transformers, on small models with random weights."""

import collections
import json
import re
import subprocess

import gguf
import numpy as np
import pytest
import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

TOKENS = [*sorted(pre_tokenizers.ByteLevel.alphabet()), "Ġt"]
SIZES = {
    "vocab_size": len(TOKENS),
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 2048,
    "initializer_range": 0.2,
    "bos_token_id": None,
    "eos_token_id": None,
}
TEMPLATE = "{% for m in messages %}<{{ m.role }}>{{ m.content }}{% endfor %}<assistant>"
PROMPT = "The quick brown fox jumps over the lazy dog"
SLOWED = {"factor": 4.0, "original_max_position_embeddings": 32, "rope_theta": 500.0}
LLAMA3 = SLOWED | {"rope_type": "llama3", "low_freq_factor": 1.0, "high_freq_factor": 4.0}


def make(folder, kind="llama", dtype=torch.float32, **settings):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(kind, **SIZES | settings)
    model = transformers.AutoModelForCausalLM.from_config(config).eval().requires_grad_(False)
    for weight in model.parameters():
        if weight.dim() == 1:
            weight += torch.randn_like(weight) / 4
    model.to(dtype).save_pretrained(folder, max_shard_size="200KB")
    tokenizer = Tokenizer(models.BPE({token: i for i, token in enumerate(TOKENS)}, [("Ġ", "t")]))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    wrapped = transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, chat_template=TEMPLATE
    )
    wrapped.save_pretrained(folder)
    return transformers.AutoModelForCausalLM.from_pretrained(
        folder, dtype=torch.float32
    ).requires_grad_(False)


def run(path, *flags, text=""):
    command = ["examples/llama/llama", f"--model={path}", "--print_ids", *flags]
    return subprocess.run(command, input=text.encode(), capture_output=True, check=False)


def ids_of(result):
    """For each text that was written."""
    assert result.returncode == 0, result.stderr.decode()
    lines = re.findall(r"^ids: (.*)", result.stderr.decode(), re.MULTILINE)
    return [[int(i) for i in line.split()] for line in lines]


def assert_greedy(model, ids, added, slack=1e-3):
    """Each added token is the model's likeliest, or ties with that."""
    logits = model(torch.tensor([ids[:-1]])).logits[0, -added:]
    chosen = logits.gather(1, torch.tensor(ids[-added:])[:, None])[:, 0]
    assert (logits.amax(1) - chosen).max() <= slack


def assert_follows(model, path, scratch, prompt=PROMPT, tolerance=1e-3):
    saved = scratch / "logits.npy"
    (ids,) = ids_of(run(path, f"--prompt={prompt}", f"--save_logits={saved}"))
    want = model(torch.tensor([ids])).logits[0]
    torch.testing.assert_close(torch.from_numpy(np.load(saved)), want, rtol=0, atol=tolerance)
    (longer,) = ids_of(run(path, f"--prompt={prompt}", "--tokens=12"))
    assert len(longer) == len(ids) + 12
    assert_greedy(model, longer, 12, tolerance)


@pytest.mark.parametrize(
    "settings",
    [
        {"tie_word_embeddings": True, "rope_parameters": LLAMA3},
        {"kind": "qwen2", "rope_parameters": SLOWED | {"rope_type": "yarn"}},
        {"kind": "qwen2", "use_sliding_window": True, "sliding_window": 8},
        {"kind": "mistral", "head_dim": 24, "num_key_value_heads": 4},
        {
            "attention_bias": True,
            "mlp_bias": True,
            "rope_parameters": {"rope_type": "linear", "factor": 2.0},
        },
    ],
    ids=["llama3", "qwen2", "unused_window", "mistral", "biases"],
)
def test_each_architecture(tmp_path, settings):
    assert_follows(make(tmp_path, **settings), tmp_path, tmp_path)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_narrow_weights_and_a_prompt_of_several_pieces(tmp_path, dtype):
    model = make(tmp_path, dtype=dtype, initializer_range=0.08)
    assert_follows(model, tmp_path, tmp_path, PROMPT * 13, tolerance=0.03)


def to_gguf(model, path, kind):
    """Leaves the model with the values that the file has."""
    config, quantisation = model.config, gguf.GGMLQuantizationType[kind]
    writer = gguf.GGUFWriter(path, config.model_type)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("gpt-2")
    writer.add_token_list(TOKENS)
    writer.add_token_types([gguf.TokenType.NORMAL] * len(TOKENS))
    writer.add_token_merges(["Ġ t"])
    if config.rope_parameters["rope_type"] == "llama3":
        plain = config.rope_parameters["rope_theta"] ** -(torch.arange(8) / 8)
        writer.add_tensor("rope_freqs.weight", (plain / model.model.rotary_emb.inv_freq).numpy())
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for key, weight in model.named_parameters():
        name, raw = names.get_name(key, try_suffixes=(".weight", ".bias")), weight.numpy()
        if weight.dim() == 1:
            writer.add_tensor(name, raw)
            continue
        raw = gguf.quantize(raw, quantisation).copy()
        weight.copy_(torch.from_numpy(gguf.dequantize(raw, quantisation)))
        if config.model_type == "llama" and re.search("[qk]_proj", key):
            raw = raw.reshape(-1, 2, 8, raw.shape[1]).swapaxes(1, 2).reshape(raw.shape)
        writer.add_tensor(name, raw, raw_dtype=quantisation)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("Q8_0", {"rope_parameters": LLAMA3}),
        ("Q4_0", {"kind": "qwen2", "tie_word_embeddings": True}),
    ],
)
def test_a_gguf_file(tmp_path, kind, settings):
    model = make(tmp_path, initializer_range=0.08, **settings)
    assert_follows(model, to_gguf(model, tmp_path / "a.gguf", kind), tmp_path, tolerance=0.04)


@pytest.mark.parametrize(("kind", "is_tied"), [("BF16", True), ("Q8_0", False)])
def test_the_gpu_writes_what_the_cpu_does(tmp_path, kind, is_tied):
    dtype = torch.bfloat16 if kind == "BF16" else torch.float32
    model = make(tmp_path, dtype=dtype, tie_word_embeddings=is_tied, attention_bias=True)
    path = tmp_path if kind == "BF16" else to_gguf(model, tmp_path / "a.gguf", kind)
    flags = "--prompt=The fox", "--tokens=6"
    assert ids_of(run(path, *flags, "--device=cuda")) == ids_of(run(path, *flags, "--device=cpu"))


def test_a_chat_outgrows_its_cache_in_few_compilations(tmp_path):
    model = make(tmp_path)
    result = run(tmp_path, "--chat", "--tokens=5", text=f"Hello\r\n\n{PROMPT * 13}\n{PROMPT * 9}\n")
    turns = ids_of(result)
    assert len(turns) == 3
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path)
    assert tokenizer.decode(turns[0][:-5]) == "<user>Hello<assistant>"
    for ids in turns:
        assert_greedy(model, ids, 5)
    assert int(re.search(r"compiles: (\d+)", result.stderr.decode())[1]) <= 4


def test_sampling_follows_the_nucleus(tmp_path):
    model = make(tmp_path)
    # With no layer to speak of and one embedding, every step has the same distribution.
    for name, weight in model.named_parameters():
        if re.search("o_proj|down_proj|embed", name):
            weight.fill_("embed" in name)
    model.save_pretrained(tmp_path)
    shares, order = (model(torch.tensor([[0]])).logits[0, 0] / 0.7).softmax(0).sort(descending=True)
    kept = int((shares.cumsum(0) < 0.6).sum()) + 1
    flags = "--prompt=a", "--tokens=2000", "--temperature=0.7", "--top_p=0.6"
    (ids,) = ids_of(run(tmp_path, *flags, "--seed=1"))
    counts = collections.Counter(ids[1:])
    assert counts.keys() == set(order[:kept].tolist())
    for token, share in zip(order[:kept].tolist(), shares / shares[:kept].sum(), strict=False):
        assert counts[token] / 2000 == pytest.approx(share.item(), abs=0.04)
    assert (
        ids_of(run(tmp_path, *flags, "--seed=1"))
        == [ids]
        != ids_of(run(tmp_path, *flags, "--seed=2"))
    )


def test_an_overflow_is_an_error(tmp_path):
    model = make(tmp_path, dtype=torch.bfloat16)
    model.model.layers[0].self_attn.v_proj.weight *= 1e6
    model.bfloat16().save_pretrained(tmp_path)
    result = run(tmp_path, "--prompt=ab", f"--save_logits={tmp_path / 'logits.npy'}")
    assert result.returncode == 1
    assert "range of float16" in result.stderr.decode()


def test_the_benchmark_ends_in_its_speeds(tmp_path):
    make(tmp_path)
    speeds = json.loads(run(tmp_path, "--benchmark").stdout.splitlines()[-1])
    assert speeds.keys() == {"reading", "writing"}


@pytest.mark.parametrize(
    ("change", "flag", "cause"),
    [
        ({"model_type": "gemma"}, "--tokens=1", "model_type 'gemma' is not supported"),
        ({"rope_parameters": {"rope_type": "longrope"}}, "--tokens=1", "'longrope'"),
        ({"hidden_act": "gelu"}, "--tokens=1", "hidden_act"),
        ({"is_causal": False}, "--tokens=1", "is_causal"),
        ({"model_type": "mistral", "sliding_window": 8}, "--tokens=9", "sliding window of 8"),
        ({"num_hidden_layers": 1}, "--tokens=1", "no place for the tensor model.layers.1"),
        ({"intermediate_size": 95}, "--tokens=1", "gate_proj.weight has shape [96, 64]"),
        ({}, "--tokens=2048", "--tokens can be at most 2047"),
        ({}, "--device=gpu", "expected cpu, cuda or cuda:N"),
        ({}, "--device=cuda:99", "no GPU 99"),
        ({}, "--top_p=0", "--top_p must be above 0"),
    ],
)
def test_a_refusal_names_its_cause(tmp_path, change, flag, cause):
    make(tmp_path)
    config = tmp_path / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | change))
    result = run(tmp_path, "--prompt=a", flag)
    assert result.returncode == 1
    assert cause in result.stderr.decode()
