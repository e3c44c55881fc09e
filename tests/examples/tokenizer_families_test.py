"""Small tokenizers with the settings of each family give transformers' ids and text."""

import functools
import json
import random

import pytest
from text_client import ask, write_json
from tokenizers import (
    AddedToken,
    Regex,
    Tokenizer,
    decoders,
    models,
    normalizers,
    processors,
    trainers,
)
from tokenizers import pre_tokenizers as pre
from transformers import AutoTokenizer
from transformers.integrations.ggml import GGUFTokenizerSkeleton
from transformers.models.qwen2.tokenization_qwen2 import PRETOKENIZE_REGEX as QWEN2

LLAMA3 = QWEN2.replace(r"|\p{N}|", r"|\p{N}{1,3}|")
UPPER, LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
TEKKEN = (
    rf"[^\r\n\p{{L}}\p{{N}}]?{UPPER}*{LOWER}+|[^\r\n\p{{L}}\p{{N}}]?{UPPER}+{LOWER}*"
    r"|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
SPECIAL = ["<unk>", "<s>", "</s>"]
COMMON = [
    *"    \n\n\r\t.!/_ab1230",
    "the",
    "The",
    "ing",
    "'s",
    "'LL",
    "'\u017f",
    "é",
    "東京",
    "½",
    "٣",
]
COMMON += ["\u00a0", "\u180e", "\u0085", "e\u0301", "\u0323"]
# No vocabulary is trained on these.
RARE = [*SPECIAL, "<tool>", "zebra", "🙂", "\u1112\u1161\u11ab", "\u212b", "▁", "\0", "<0x41>"]
DICE = random.Random(0)
CORPUS = ["".join(DICE.choices(COMMON, k=12)) for _ in range(1500)]
TEXTS = ["", " ", "  a", "<s>", "<s>a", "<s> a", "a <tool>a", "<tool> a", "zebra", "a  12345"]
TEXTS += ["".join(DICE.choices(COMMON + RARE, k=DICE.randint(1, 30))) for _ in range(300)]


@functools.cache
def trained(byte_level):
    """A vocabulary whose merges cross the edges of words, so that a wrong cut changes the ids."""
    tokenizer = Tokenizer(models.BPE())
    if byte_level:
        tokenizer.pre_tokenizer = pre.ByteLevel(add_prefix_space=False, use_regex=False)
        first = {"special_tokens": SPECIAL, "initial_alphabet": pre.ByteLevel.alphabet()}
    else:
        tokenizer.normalizer = normalizers.Replace(" ", "▁")
        first = {"special_tokens": SPECIAL + [f"<0x{byte:02X}>" for byte in range(256)]}
    tokenizer.train_from_iterator(
        CORPUS, trainers.BpeTrainer(vocab_size=1200, show_progress=False, **first)
    )
    model = json.loads(tokenizer.to_str())["model"]
    # No merge makes this one, so only ignore_merges finds it.
    return model["vocab"] | {"zebra": len(model["vocab"])}, [
        tuple(pair) for pair in model["merges"]
    ]


def assemble(model, template=None, normalized=False, **stages):
    tokenizer = Tokenizer(model)
    for stage, step in stages.items():
        setattr(tokenizer, stage, step)
    tokenizer.add_special_tokens(SPECIAL)
    tokenizer.add_tokens([AddedToken("<tool>", normalized=normalized)])
    if template:
        adds = processors.TemplateProcessing(template, special_tokens=[("<s>", 1), ("</s>", 2)])
        tokenizer.post_processor = processors.Sequence([processors.ByteLevel(), adds])
    return tokenizer


def byte_level(*splits, use_regex=False, ignore_merges=False, **rest):
    steps = pre.Sequence([*splits, pre.ByteLevel(add_prefix_space=False, use_regex=use_regex)])
    model = models.BPE(*trained(True), ignore_merges=ignore_merges)
    return assemble(model, pre_tokenizer=steps, decoder=decoders.ByteLevel(), **rest)


def sentence_piece(strip=True, template="<s> $A", **rest):
    steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
    decoder = decoders.Sequence(steps + [decoders.Strip(" ", 1, 0)] * strip)
    model = models.BPE(*trained(False), unk_token="<unk>", fuse_unk=True, byte_fallback=True)
    return assemble(model, template, decoder=decoder, **rest)


def split(pattern):
    return pre.Split(Regex(pattern), "isolated")


def metaspace(scheme, splits=False, **rest):
    return sentence_piece(pre_tokenizer=pre.Metaspace(prepend_scheme=scheme, split=splits), **rest)


PREPEND = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
FAMILIES = {
    "gpt-2": lambda: byte_level(use_regex=True),
    "smollm": lambda: byte_level(pre.Digits(individual_digits=True), use_regex=True),
    "runs_of_digits": lambda: byte_level(pre.Digits(), use_regex=True),
    "llama-bpe": lambda: byte_level(split(LLAMA3), ignore_merges=True, template="<s> $A"),
    "tekken": lambda: byte_level(split(TEKKEN), ignore_merges=True, template="<s> $A"),
    "qwen2": lambda: byte_level(split(QWEN2), normalizer=normalizers.NFC()),
    "prepend": lambda: sentence_piece(normalizer=PREPEND),
    "prepend_normalized": lambda: sentence_piece(normalizer=PREPEND, normalized=True),
    "first": lambda: metaspace("first"),
    "first_normalized": lambda: metaspace("first", normalized=True),
    "always": lambda: metaspace("always", splits=True, template="<s> $A </s>"),
    "never": lambda: metaspace("never", strip=False, template=None),
}
GENERIC = {"tokenizer_class": "PreTrainedTokenizerFast"}
LLAMA = {"tokenizer_class": "LlamaTokenizer"}


def save(folder, family, model_type, config):
    FAMILIES[family]().save(str(folder / "tokenizer.json"))
    write_json(folder, config={"model_type": model_type}, tokenizer_config=config)


def assert_alike(theirs, **source):
    ids = [theirs(text).input_ids for text in TEXTS]
    # A model can choose any token: half a character, or an id that pads the vocabulary.
    dice = random.Random(1)
    chosen = ids + [dice.choices(range(top), k=8) for top in [300, 1300] * 100]
    ours = ask(**source, encode=TEXTS, decode=chosen)
    assert ours.get("error") is None
    assert ours["ids"] == ids
    assert ours["plain_ids"] == [theirs(text, add_special_tokens=False).input_ids for text in TEXTS]
    assert ours["texts"] == [theirs.decode(one) for one in chosen]


@pytest.mark.parametrize(
    ("family", "model_type", "config"),
    [
        *((family, "llama", GENERIC) for family in FAMILIES),
        ("llama-bpe", "llama", {}),
        ("llama-bpe", "llama", GENERIC | {"add_bos_token": False, "add_prefix_space": True}),
        ("smollm", "llama", {"tokenizer_class": "GPT2Tokenizer"}),
        ("qwen2", "qwen2", {"tokenizer_class": "Qwen2Tokenizer", "add_bos_token": False}),
        ("qwen2", "qwen2", {}),
        ("gpt-2", "llama", {"tokenizer_class": "Qwen2TokenizerFast"}),
        ("llama-bpe", "qwen2", {"tokenizer_class": "LlamaTokenizerFast", "add_bos_token": True}),
        ("prepend", "llama", LLAMA | {"add_bos_token": True, "add_eos_token": True}),
        ("prepend", "llama", LLAMA | {"legacy": True, "add_prefix_space": None}),
        ("prepend", "llama", LLAMA | {"legacy": None}),
        ("prepend", "llama", LLAMA | {"add_prefix_space": False}),
        ("prepend_normalized", "llama", LLAMA | {"legacy": False}),
        ("never", "llama", LLAMA | {"add_bos_token": True}),
        ("prepend", "mistral", LLAMA | {"legacy": False}),
        ("first", "mistral", LLAMA | {"legacy": True, "add_prefix_space": True}),
    ],
)
def test_a_folder(family, model_type, config, tmp_path):
    save(tmp_path, family, model_type, config)
    assert_alike(AutoTokenizer.from_pretrained(tmp_path), folder=tmp_path)


def test_merges_as_strings_before_the_vocabulary(tmp_path):
    save(tmp_path, "llama-bpe", "llama", GENERIC)
    contents = json.loads((tmp_path / "tokenizer.json").read_text())
    contents["model"]["merges"] = [" ".join(pair) for pair in contents["model"]["merges"]]
    (tmp_path / "tokenizer.json").write_text(json.dumps(contents, sort_keys=True))
    assert_alike(AutoTokenizer.from_pretrained(tmp_path), folder=tmp_path)


def test_qwen2_from_vocab_and_merges_clears_the_flags_of_special_tokens(tmp_path):
    FAMILIES["qwen2"]().model.save(str(tmp_path))
    listed = {2: {"content": "</s>", "lstrip": True, "rstrip": True, "special": True}}
    config = {"eos_token": "</s>", "added_tokens_decoder": listed}
    write_json(tmp_path, config={"model_type": "qwen2"}, tokenizer_config=config)
    assert_alike(AutoTokenizer.from_pretrained(tmp_path), folder=tmp_path)


def metadata(tokenizer, **keys):
    ids = tokenizer.get_vocab()
    tokens = sorted(ids, key=ids.get)
    types = [{"<unk>": 2, "<s>": 3, "</s>": 3, "<tool>": 4}.get(token, 1) for token in tokens]
    keys = {"tokens": tokens, "token_type": types, "bos_token_id": 1, "eos_token_id": 2} | keys
    return {f"tokenizer.ggml.{key}": value for key, value in keys.items() if value is not None}


def byte_level_metadata(family, /, **keys):
    merges = [" ".join(pair) for pair in trained(True)[1]]
    return metadata(FAMILIES[family](), **{"model": "gpt2", "pre": family, "merges": merges} | keys)


@pytest.mark.parametrize("family", ["gpt-2", "smollm", "llama-bpe", "tekken", "qwen2"])
def test_byte_level_gguf(family, tmp_path):
    save(tmp_path, family, "llama", GENERIC)
    assert_alike(AutoTokenizer.from_pretrained(tmp_path), gguf=byte_level_metadata(family))


@pytest.mark.parametrize("tied", [1, 50])
@pytest.mark.parametrize(
    ("scheme", "template", "keys"),
    [
        ("first", "<s> $A", {}),
        ("first", "$A </s>", {"add_bos_token": False, "add_eos_token": True, "pre": "default"}),
        ("never", "<s> $A", {"add_space_prefix": False}),
    ],
)
def test_sentence_piece_gguf(scheme, template, keys, tied, tmp_path):
    tokenizer = metaspace(scheme, template=template, strip=scheme != "never")
    ids = tokenizer.get_vocab()
    scores = [-float(i // tied) for i in range(len(ids))]
    merges = GGUFTokenizerSkeleton(
        {"tokens": dict.fromkeys(sorted(ids, key=ids.get)), "scores": scores}
    ).merges
    tokenizer.model = models.BPE(trained(False)[0], merges, byte_fallback=True)
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    write_json(tmp_path, tokenizer_config=GENERIC)
    gguf = metadata(tokenizer, model="llama", scores=scores, **keys)
    assert_alike(AutoTokenizer.from_pretrained(tmp_path), gguf=gguf)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("model", "bert"),
        ("model", None),
        ("pre", "falcon"),
        ("pre", None),
        ("tokens", [1]),
        ("token_type", [1]),
        ("merges", None),
        ("merges", ["a"]),
        ("merges", ["a nothing"]),
        ("bos_token_id", 99999),
        ("bos_token_id", -1),
        ("add_bos_token", "yes"),
        ("add_space_prefix", True),
        ("remove_extra_whitespaces", True),
        ("precompiled_charsmap", [1]),
    ],
)
def test_a_key_of_gguf_that_is_not_followed_is_named(key, value):
    reply = ask(gguf=byte_level_metadata("llama-bpe", **{key: value}))
    assert f"tokenizer.ggml.{key}" in reply["error"]


@pytest.mark.parametrize(
    ("stage", "step", "cause"),
    [
        ("normalizer", normalizers.NFKC(), 'normalizer "NFKC"'),
        ("normalizer", normalizers.Replace("a", "b"), 'normalizer "Replace"'),
        ("normalizer", normalizers.Prepend("a"), 'normalizer "Prepend"'),
        ("pre_tokenizer", pre.Whitespace(), 'pre_tokenizer "Whitespace"'),
        ("pre_tokenizer", pre.Metaspace("_"), 'pre_tokenizer "Metaspace"'),
        ("pre_tokenizer", split(r"\w+"), 'pre_tokenizer "Split"'),
        ("pre_tokenizer", pre.Split(Regex(QWEN2), "removed"), "Removed"),
        ("pre_tokenizer", pre.ByteLevel(add_prefix_space=True), "add_prefix_space"),
        ("pre_tokenizer", pre.ByteLevel(add_prefix_space=False), "model/byte_fallback"),
        ("decoder", decoders.Metaspace(), "decoder must be"),
        ("post_processor", processors.BertProcessing(("</s>", 2), ("<s>", 1)), "BertProcessing"),
        ("model", models.Unigram([("a", 0.0)]), "model/type must be BPE"),
    ],
)
def test_a_step_that_is_not_followed_is_named(stage, step, cause, tmp_path):
    tokenizer = FAMILIES["first"]()
    setattr(tokenizer, stage, step)
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    write_json(tmp_path, tokenizer_config=GENERIC)
    error = ask(folder=tmp_path)["error"]
    assert cause in error
    assert str(tmp_path / "tokenizer.json") in error


def test_a_class_that_does_not_fit_the_files_is_named(tmp_path):
    save(tmp_path, "llama-bpe", "llama", LLAMA)
    assert "LlamaTokenizer needs model/byte_fallback" in ask(folder=tmp_path)["error"]
    (tmp_path / "tokenizer.json").unlink()
    assert "needs a tokenizer.json" in ask(folder=tmp_path)["error"]
    write_json(tmp_path, config={"model_type": "t5"})
    assert "model_type 't5'" in ask(folder=tmp_path)["error"]
