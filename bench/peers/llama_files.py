"""GGUF files for both engines, made once and kept in the user's cache folder."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import torch
from huggingface_hub import snapshot_download
from safetensors.torch import load_file

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
FOLDER = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "tenuto", "llama_files")
# The layers of Llama 3.2 1B, with SmolLM2's vocabulary.
_LARGE = {
    "hidden_size": 2048,
    "intermediate_size": 8192,
    "num_hidden_layers": 16,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
}


def hub_folder() -> Path:
    return Path(snapshot_download(SMOL, allow_patterns=["*.json", "model.safetensors"]))


def _read(name: str) -> Any:
    return json.loads((hub_folder() / f"{name}.json").read_text())


def _random_weights(config: dict[str, Any]) -> Iterator[tuple[str, torch.Tensor]]:
    import transformers

    with torch.device("meta"):
        model = transformers.LlamaForCausalLM(transformers.LlamaConfig(**config))
    torch.manual_seed(0)
    for name, weight in model.named_parameters():
        is_norm = weight.dim() == 1
        yield name, torch.ones(weight.shape) if is_norm else torch.randn(weight.shape) / 50


def _add_tokenizer(writer: Any, config: dict[str, Any]) -> None:
    tokenizer = _read("tokenizer")
    ids, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    tokens = sorted(ids, key=ids.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens]
    )
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(_read("tokenizer_config")["chat_template"])


def _write_bfloat16(path: Path, model: str) -> None:
    config = _read("config") | (_LARGE if model == "1B" else {})
    heads, key_heads = config["num_attention_heads"], config["num_key_value_heads"]
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(key_heads)
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // heads)
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_BF16)
    _add_tokenizer(writer, config)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    is_random = model == "1B"
    weights = (
        _random_weights(config)
        if is_random
        else load_file(hub_folder() / "model.safetensors").items()
    )
    for key, given in weights:
        name, weight = names.get_name(key, try_suffixes=(".weight",)), given
        # GGUF rotates neighbouring pairs, where the hub's layout rotates halves.
        if count := {"q_proj": heads, "k_proj": key_heads}.get(key.split(".")[-2]):
            weight = given.unflatten(0, (count, 2, -1)).transpose(1, 2).flatten(0, 2)
        if weight.dim() == 1:
            writer.add_tensor(name, weight.float().numpy())
        else:
            raw = weight.to(torch.bfloat16).view(torch.uint8).numpy()
            writer.add_tensor(name, raw, raw_dtype=gguf.GGMLQuantizationType.BF16)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def file(model: str, kind: str) -> Path:
    """`model` is "135M" or "1B", and `kind` is BF16 or one of llama-quantize's, such as Q4_K_M."""
    path = FOLDER / f"{model}-{kind}.gguf"
    if not path.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_suffix(".partial")
        if kind == "BF16":
            _write_bfloat16(unfinished, model)
        else:
            import llama_peer

            llama_peer.quantize(file(model, "BF16"), unfinished, kind)
        unfinished.rename(path)
    return path
