"""The GPT-2 example gives what transformers gives for the same folder, or names the setting."""

import json
import random
import re
import shutil
import subprocess

import pytest
import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import AutoTokenizer, GPT2Config, GPT2LMHeadModel

END = "<|endoftext|>"
MERGES = [("Ġ", "a"), ("a", "b"), ("Ġ", "Ġ"), ("<", "x"), ("ab", "c")]
TOKENS = [*sorted(pre_tokenizers.ByteLevel.alphabet()), *(a + b for a, b in MERGES), END]
IDS = {token: i for i, token in enumerate(TOKENS)}
FIRST_NEW = len(TOKENS)
GENERIC = {"tokenizer_class": "PreTrainedTokenizerFast"}
FLAGS = ["lstrip", "rstrip", "single_word", "normalized", "special"]
ADDED = ["<x>", "<y>", "<x>a", "b<x", "ab", "é", END]
FRAGMENTS = [*ADDED, " ", " ", "  ", "\n", "\u00a0", "a", "c", "_", "7", "!", "東", "\u0301", " ."]
PROMPT = "".join(random.Random(0).choices(FRAGMENTS, k=500))


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    folder = tmp_path_factory.mktemp("template")
    torch.manual_seed(0)
    sizes = {"vocab_size": FIRST_NEW + 16, "n_positions": 2048, "n_embd": 16, "n_layer": 1}
    config = GPT2Config(**sizes, n_head=2, initializer_range=0.3, bos_token_id=0, eos_token_id=None)
    GPT2LMHeadModel(config).save_pretrained(folder)
    tokenizer = Tokenizer(models.BPE(IDS, MERGES))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.save(str(folder / "tokenizer.json"))
    tokenizer.model.save(str(folder))
    return folder


@pytest.fixture
def folder(template, tmp_path):
    return shutil.copytree(template, tmp_path / "model")


def change(folder, **files):
    """Sets keys of the JSON files, where "a/b" is within "a". None removes a file."""
    for name, settings in files.items():
        path = folder / f"{name}.json"
        if settings is None:
            path.unlink()
            continue
        contents = json.loads(path.read_text()) if path.exists() else {}
        for key, value in settings.items():
            outer, _, inner = key.rpartition("/")
            (contents[outer] if outer else contents)[inner] = value
        path.write_text(json.dumps(contents))


def run(folder, prompt, count):
    flags = [f"--model={folder}", f"--prompt={prompt}", f"--tokens={count}", "--print_ids"]
    return subprocess.run(["examples/gpt2/gpt2", *flags], capture_output=True, check=False)


def ours(folder, prompt, count=0):
    result = run(folder, prompt, count)
    assert result.returncode == 0, result.stderr.decode()
    ids = re.search(r"^ids: (.*)", result.stderr.decode(), re.MULTILINE)[1]
    return [int(i) for i in ids.split()], result.stdout.decode().removesuffix("\n")


def assert_tokenizes_alike(folder):
    tokenizer = AutoTokenizer.from_pretrained(folder)
    ids = tokenizer(PROMPT).input_ids
    assert ours(folder, PROMPT) == (ids, tokenizer.decode(ids))


def random_files(dice):
    """Added and special tokens, in any of the places that can list them."""

    numbered = list(enumerate(dice.sample(ADDED, len(ADDED)), FIRST_NEW))

    def flagged(content):
        return {"content": content} | {flag: dice.random() < 0.4 for flag in FLAGS}

    def some():
        return dice.sample(numbered, dice.randint(0, 4))

    def roles(**marks):
        names = dice.sample(["bos", "eos", "unk", "sep", "pad", "cls", "mask"], dice.randint(0, 3))
        tokens = {f"{name}_token": dice.choice(ADDED) for name in names}
        chosen = {k: dice.choice([t, flagged(t) | marks, None]) for k, t in tokens.items()}
        for key in ["additional_special_tokens", "extra_special_tokens"]:
            if dice.random() < 0.3:
                chosen[key] = dice.sample(ADDED, 2)
        return chosen

    files = {"tokenizer": {"added_tokens": [flagged(t) | {"id": i} for i, t in some()]}}
    config = files["tokenizer_config"] = roles(__type="AddedToken")
    form = dice.choice(["plain", "gpt2", "generic"])
    if form == "plain":
        files["tokenizer"] = None
    if form == "generic":
        config |= GENERIC
    if dice.random() < 0.3:
        config["added_tokens_decoder"] = {i: flagged(t) for i, t in some()}
    if dice.random() < 0.6:
        files["special_tokens_map"] = {k: t for k, t in roles().items() if t is not None}
    if dice.random() < 0.4:
        files["added_tokens"] = {t: i for i, t in some()}
    return files


@pytest.mark.parametrize("seed", range(150))
def test_added_and_special_tokens(seed, folder):
    change(folder, **random_files(random.Random(seed)))
    assert_tokenizes_alike(folder)


def template_of(*single):
    pieces = [{kind: {"id": name, "type_id": 0}} for kind, name in single]
    special = {END: {"id": END, "ids": [IDS[END]], "tokens": [END]}}
    return {"type": "TemplateProcessing", "single": pieces, "pair": [], "special_tokens": special}


TEXT = ("Sequence", "A")
ADDS_A_TOKEN = template_of(("SpecialToken", END), TEXT)
TRUNCATION = {"max_length": 5, "stride": 0, "strategy": "LongestFirst", "direction": "Right"}
PADDING = {
    "strategy": {"Fixed": 2000},
    "direction": "Left",
    "pad_id": 0,
    "pad_type_id": 0,
    "pad_token": "<x>",
}


@pytest.mark.parametrize("kind", [{}, GENERIC, {"tokenizer_class": "GPT2TokenizerFast"}])
@pytest.mark.parametrize(
    ("tokenizer", "config"),
    [
        ({"truncation": TRUNCATION}, {}),
        ({"padding": PADDING}, {}),
        ({"post_processor": template_of(TEXT)}, {}),
        ({"model/unk_token": END, "model/fuse_unk": True, "model/end_of_word_suffix": ""}, {}),
        ({}, {"model_max_length": 4, "padding_side": "left", "errors": "ignore"}),
        ({}, {"clean_up_tokenization_spaces": True, "do_lower_case": True}),
        ({}, {"image_token": "ab", "add_bos_token": False}),
        ({}, {"extra_special_tokens": {"image_token": "ab"}}),
    ],
)
def test_other_settings_of_the_tokenizer(kind, tokenizer, config, folder):
    change(folder, tokenizer=tokenizer, tokenizer_config=kind | config)
    assert_tokenizes_alike(folder)


@pytest.mark.parametrize(
    ("file", "key", "value"),
    [
        ("tokenizer", "normalizer", {"type": "Lowercase"}),
        ("tokenizer", "pre_tokenizer", {"type": "Whitespace"}),
        ("tokenizer", "pre_tokenizer/add_prefix_space", True),
        ("tokenizer", "pre_tokenizer/use_regex", False),
        ("tokenizer", "post_processor", ADDS_A_TOKEN),
        ("tokenizer", "post_processor", template_of(TEXT, TEXT)),
        ("tokenizer", "post_processor", {"type": "Sequence", "processors": [ADDS_A_TOKEN]}),
        ("tokenizer", "post_processor", {"type": "RobertaProcessing"}),
        ("tokenizer", "decoder", {"type": "WordPiece"}),
        ("tokenizer", "model/type", "WordPiece"),
        ("tokenizer", "model/dropout", 0.1),
        ("tokenizer", "model/continuing_subword_prefix", "##"),
        ("tokenizer", "model/end_of_word_suffix", "</w>"),
        ("tokenizer", "model/ignore_merges", True),
        ("tokenizer", "model/byte_fallback", True),
        ("tokenizer_config", "tokenizer_class", "BertTokenizer"),
        ("tokenizer_config", "add_prefix_space", True),
        ("tokenizer_config", "add_eos_token", True),
        ("tokenizer_config", "split_special_tokens", True),
        ("tokenizer_config", "image_token", "<image>"),
        ("special_tokens_map", "add_prefix_space", True),
        ("config", "tokenizer_class", "T5Tokenizer"),
        ("config", "is_causal", False),
        ("generation_config", "num_beams", 4),
        ("generation_config", "bad_words_ids", [[5]]),
        ("generation_config", "forced_bos_token_id", 0),
        ("generation_config", "sequence_bias", [[[5], 1.0]]),
        ("generation_config", "stop_strings", ["a"]),
        ("generation_config", "repetition_penalty", 0),
    ],
)
def test_a_setting_that_is_not_followed_is_named(file, key, value, folder):
    change(folder, **{file: {key: value}})
    result = run(folder, "a", 0)
    assert (result.returncode, result.stdout) == (1, b"")
    assert key in result.stderr.decode()
    assert str(folder) in result.stderr.decode()


def test_an_id_that_the_files_give_twice_is_named(folder):
    listed = [{"id": FIRST_NEW, "content": "<y>"}]
    change(folder, added_tokens={"<x>": FIRST_NEW}, tokenizer={"added_tokens": listed})
    assert f"give the id {FIRST_NEW} to different tokens" in run(folder, "a", 0).stderr.decode()


def theirs(folder, prompt, count):
    inputs = AutoTokenizer.from_pretrained(folder)(prompt, return_tensors="pt")
    model = GPT2LMHeadModel.from_pretrained(folder)
    return model.generate(**inputs, max_new_tokens=count, do_sample=False)[0].tolist()


def in_generation_config(**settings):
    return {"generation_config": settings}


# Each is given the first token that the model adds under no rules.
GENERATION = {
    "penalty": lambda _: in_generation_config(repetition_penalty=1.7),
    "reward": lambda _: in_generation_config(repetition_penalty=0.4),
    "no_token_twice": lambda _: in_generation_config(no_repeat_ngram_size=1),
    "no_pair_twice": lambda _: in_generation_config(no_repeat_ngram_size=2),
    "suppress": lambda first: in_generation_config(suppress_tokens=[first, 9999]),
    "begin_suppress": lambda first: in_generation_config(begin_suppress_tokens=[first]),
    "stop": lambda first: in_generation_config(eos_token_id=[1, first]),
    "min_length": lambda first: in_generation_config(eos_token_id=first, min_length=9),
    "min_new": lambda first: in_generation_config(
        eos_token_id=first, min_new_tokens=1, min_length=30
    ),
    "old_config": lambda _: {"generation_config": None, "config": {"repetition_penalty": 1.7}},
    "old_stop": lambda first: {"generation_config": None, "config": {"eos_token_id": first}},
}
NO_EFFECT = {
    "sampling": lambda _: in_generation_config(do_sample=True, temperature=9.0, max_length=5),
    "not_merged": lambda first: {"config": {"eos_token_id": first, "repetition_penalty": 1.7}},
}


@pytest.mark.parametrize("case", GENERATION | NO_EFFECT)
def test_settings_of_generation(case, folder, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("TENUTO_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "cache"))
    monkeypatch.delenv("TENUTO_CACHE_SIZE", raising=False)
    prompt, count = "abc a a!", 40
    plain = theirs(folder, prompt, count)
    change(folder, **(GENERATION | NO_EFFECT)[case](plain[-count]))
    expected = theirs(folder, prompt, count)
    assert (expected == plain) == (case in NO_EFFECT)
    assert ours(folder, prompt, count)[0] == expected
