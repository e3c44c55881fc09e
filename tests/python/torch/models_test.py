"""Small models with seeded weights, each at several input sizes."""

import copy

import pytest
import tenuto
import torch
import transformers
from checks import assert_same, runs_natively
from torch._dynamo.utils import counters

SIZES = [(2, 9), (3, 17), (5, 6)]


@pytest.fixture(autouse=True)
def compiles_once_for_each_graph():
    counters.clear()
    tenuto.reset_metrics()
    with torch.no_grad():
        yield
    assert 0 < tenuto.metrics().compiles <= counters["stats"]["unique_graphs"]


def eager_and_compiled(model):
    ours = copy.deepcopy(model.eval())
    ours.compile(backend="tenuto", dynamic=True, fullgraph=True, options={"freeze": True})
    return model, ours


def text(batch, length):
    mask = torch.ones(batch, length, dtype=torch.int64)
    mask[1, :2] = 0
    return {"input_ids": torch.randint(3, 50, (batch, length)), "attention_mask": mask}


def check_forward(model, make_inputs):
    eager, ours = eager_and_compiled(model)
    for size in SIZES:
        inputs = make_inputs(*size)
        with runs_natively():
            got = ours(**inputs)[0]
        assert_same(got, eager(**inputs)[0], 1e-4)


def test_bert():
    config = transformers.BertConfig(
        vocab_size=50,
        hidden_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=24,
    )
    check_forward(transformers.BertModel(config), text)


def test_llama_with_grouped_heads():
    config = transformers.LlamaConfig(
        vocab_size=50,
        hidden_size=32,
        num_hidden_layers=1,
        num_attention_heads=4,
        num_key_value_heads=2,
        intermediate_size=24,
    )
    check_forward(transformers.LlamaForCausalLM(config), text)


def test_resnet():
    config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[16, 24], depths=[1, 1])
    check_forward(
        transformers.ResNetForImageClassification(config),
        lambda batch, length: {"pixel_values": torch.randn(batch, 3, 30 + length, 60 - length)},
    )


def test_gpt2_generates():
    config = transformers.GPT2Config(
        vocab_size=50, n_embd=16, n_layer=1, n_head=4, bos_token_id=1, eos_token_id=1
    )
    eager, ours = eager_and_compiled(transformers.GPT2LMHeadModel(config))
    settings = {"min_new_tokens": 4, "max_new_tokens": 4, "pad_token_id": 0}
    settings |= {"output_logits": True, "return_dict_in_generate": True}
    for size in SIZES:
        inputs, before = text(*size), tenuto.metrics().executions
        with runs_natively():
            got = ours.generate(**inputs, **settings)
        assert tenuto.metrics().executions == before + 4
        assert_same(got.logits, eager.generate(**inputs, **settings).logits, 1e-4)
