"""Chat templates give what transformers gives, or name what they lack."""

import random

import pytest
from text_client import ask, write_json
from tokenizers import Tokenizer, models
from transformers import AutoTokenizer
from transformers.utils.chat_template_utils import render_jinja_template

CHAT = [
    {"role": "system", "content": " Be brief.\u00a0\n"},
    {"role": "user", "content": 'Say "東京" {{ twice }}\t\\\x01'},
    {"role": "assistant", "content": "<think>hm</think>\n\n東京"},
    {"role": "user", "content": ""},
]


def ours(template, chat=CHAT):
    keys = {"tokens": ["<s>", "</s>"], "bos_token_id": 0, "eos_token_id": 1}
    gguf = {f"tokenizer.ggml.{key}": value for key, value in keys.items()}
    return ask(gguf=gguf | {"tokenizer.chat_template": template}, chat=chat)


def assert_alike(template, chat=CHAT):
    def theirs(prompt):
        settings = {"add_generation_prompt": prompt, "bos_token": "<s>", "eos_token": "</s>"}
        return render_jinja_template([chat], chat_template=template, **settings)[0][0]

    assert ours(template, chat) == {"chat": [theirs(False), theirs(True)]}


TURNS = """{{- bos_token }}
{#- The opening line may come from the conversation. #}
{%- if messages[0]['role'] == 'system' %}
    {%- set opening, turns = [messages[0].content | trim, messages[1:]] %}
{%- else %}
    {%- set opening = 'Year ' ~ strftime_now('%Y') if strftime_now is defined else '' %}
    {%- set turns = messages %}
{%- endif %}
{%- if not tools is defined %}{% set tools = none %}{% endif %}
{%- set asked = turns | selectattr("role", "equalto", "user") | list %}
{%- set seen = namespace(count=0) %}
{%- for turn in turns if 'tool_calls' not in turn %}
    {%- if (turn.role == 'user') != (seen.count % 2 == 0) %}
        {{- raise_exception('Take turns, ' + turn.role) }}
    {%- elif turn.calls is defined and turn.calls is not none or tools %}
        {{- turn.calls | map(attribute='name') | sum ** 0.5 }}
        {% macro show(call) %}{{ call }}{% endmacro %}
    {%- elif turn == asked[-1] %}
        {{- '[' + opening + "\\n\\n" + turn['content'].strip() + ']' }}
    {% else %}
  {{ turn.role | capitalize }}: {{ turn.content.split('</think>')[-1].lstrip('\\n') + eos_token }}
    {% endif %}
    {%- set seen.count = seen.count + 1 %}
    {%- if loop.last and add_generation_prompt %}Answer:{% endif %}
{%- endfor %}
"""


@pytest.mark.parametrize("chat", [CHAT, CHAT[1:], CHAT[1:2], CHAT[:3]])
def test_a_whole_template(chat):
    assert_alike(TURNS, chat)


def test_a_template_can_refuse_a_conversation():
    assert ours(TURNS, CHAT[2:]) == {
        "error": "tokenizer.chat_template: line 14: Take turns, assistant"
    }


EXPRESSIONS = r"""
1 + 2 * 3 - -4, -7 // 2, -7 % 3, 7 % -3, 1 ~ 2 * 3, (1 + 2) * 3, true + 1
1 < 2, 2 <= 1, 'b' > 'a', 'é' >= 'z', 1 == true, none == nothing, nothing == nowhere, [1] != [1]
'a' in 'cat', 'a' not in ['a'], 'role' in messages[0], 1 in nothing, 'b' in ('a', 'b'), not 1 == 2
0 or 'x', 1 and '', none or none, not [], not {}, 'a' if 0 else 'b' if 1 else 'c', 'a' if 0
{'a': 1, 'b': 2} == {'b': 2, 'a': 1}, {'a': {'b': 1}}.a['b'], {'a': 1, 'a': 2}, [1] + [2], (), (1,)
'añb東'[1], 'añb東'[-1], 'añb東'[::-1], 'añb東'[1:-1], 'abc'[5:], 'abc'[9] is defined
none.x is defined
range(5)|list, range(2, 5)|list, range(5, 0, -2)|list, messages[::-2], messages[-9:2]
messages[3:0:-2]
'a\tb\'\"\\\x41\u00e9\U0001F642\q' "x", '}} %}', tools, documents, True, None
messages[0].content|trim, 'xxaxx'|trim('x'), ' a '.lstrip(), ' a '.rstrip(), '東a東'.strip('東')
'a,b,'.split(','), 'abc'.startswith('ab'), 'abc'.endswith('b'), 'aXa'.replace('a', 'bb')
'aB'.upper()
messages|length, '東京'|length, nothing|length, {'a': 1}|count, 7|string, 'AB'|lower
'a'|replace('a', '')
[1, 'a']|join(', '), 'ab'|join, 'ab'|list, [1, 2]|first, [1, 2]|last, []|first is defined
nothing|default('d'), ''|default('d'), ''|default('d', true), none|default('d')
messages|tojson, {'b': [1, [], {}], 'a': none}|tojson(indent=2), [true]|tojson(indent=0)
messages[0].get('role'), messages[0].get('x'), messages[0].get('x', 1), messages[0]|items|list
messages|rejectattr('role', 'in', ['user'])|list, messages|selectattr('content')|list|length
[0, 1, 2]|select|list, [1, 2, 3]|reject('odd')|list, 1 if []|select else 0, 2 is equalto 2
2 is ne(2)
"""


@pytest.mark.parametrize("row", EXPRESSIONS.strip().splitlines())
def test_expressions(row):
    assert_alike(
        f"{{% for x in [{row}] %}}{{{{ x | tojson if x is defined else '?' }}}};{{% endfor %}}"
    )


@pytest.mark.parametrize("value", ["nothing", "none", "true", "false", "1", "'a'", "[]", "{}"])
def test_the_tests_of_types(value):
    names = (
        "defined undefined none boolean true false integer number string mapping sequence iterable"
    )
    assert_alike("".join(f"{{{{ {value} is {name} }}}}" for name in names.split()))


@pytest.mark.parametrize(
    "template",
    [
        "{{ none }}{{ nothing }}{{ 1 == 1 }}{{ -3 }}{{ {'a': {'b': 1}}['a'].b}}",
        "{% set x = 1 %}{% for i in 'ab' %}{{ x }}{% set x = x + 1 %}{{ x }}{% endfor %}{{ x }}"
        "{{ i }}",
        "{% if true %}{% set x = 1 %}{% endif %}{{ x }}",
        "{% for k, v in messages[0].items() if k != 'role' %}{{ k }}={{ v }}{{ loop.length }}"
        "{% endfor %}",
        "{% for i in 'abc' %}{{ loop.index }}{{ loop.revindex }}{{ loop.revindex0 }}"
        "{{ loop.first }}{{ loop.previtem }}{{ loop.nextitem }}{% endfor %}",
        "{% for i in 'ab' %}{% for j in 'xyz' %}{{ loop.index0 }}{% endfor %}"
        "{{ loop.last }}{% endfor %}",
        "{% for i in range(9) %}{% if i == 1 %}{% continue %}{% elif i > 3 %}{% break %}{% endif %}"
        "{{ i }}{% else %}none{% endfor %}",
        "{% for i in nothing %}a{% else %}b{% endfor %}"
        "{% for i in [1] %}{% break %}{% else %}c{% endfor %}",
    ],
)
def test_statements(template):
    assert_alike(template)


@pytest.mark.parametrize("seed", range(40))
def test_white_space(seed):
    dice = random.Random(seed)
    pieces = []
    for _ in range(30):
        pieces += dice.choices(
            [" ", " ", "\t", "\n", "\n", "\r\n", "\u00a0", "a"], k=dice.randint(0, 4)
        )
        opener, body, closer = dice.choice(
            [("{{", "1", "}}"), ("{%", "set x = 1", "%}"), ("{#", "c", "#}")]
        )
        before, after = (
            dice.choice(["", "", "-", "+"]),
            dice.choice(["", "", "-", "+" * (opener != "{{")]),
        )
        pieces.append(f"{opener}{before} {body} {after}{closer}")
    assert_alike("".join(pieces) + "\n" * dice.randint(0, 3))


def repeated(count, step, first):
    return (
        f"{{% set n = namespace(x={first}) %}}{{% for i in range({count}) %}}{step}{{% endfor %}}"
    )


REFUSED = {
    "the filter 'wordwrap' is not": "{{ 'a' | wordwrap }}",
    "the test 'lower' is not": "{{ 'a' is lower }}",
    "the method 'zfill'": "{{ 'a'.zfill(3) }}",
    "the function 'cycler' is not": "{{ cycler(1) }}",
    "the argument 'sort_keys' of 'tojson'": "{{ 1 | tojson(sort_keys=true) }}",
    "'split' is not supported with so many": "{{ 'a'.split('a', 1) }}",
    "line 2: the statement 'macro' is not": "a\n{% macro f() %}{% endmacro %}",
    "the statement 'raw' is not": "{% raw %}{{{% endraw %}",
    "'set' with a block": "{% set x %}a{% endset %}",
    "'recursive' is not": "{% for x in [] recursive %}{% endfor %}",
    "'1.5' is not": "{{ 1.5 }}",
    "'/' is not": "{{ 1 / 2 }}",
    "a list is not supported as text": "{{ [1] }}",
    "not ASCII": "{{ 'é' | upper }}",
    "'nothing' is undefined": "{{ nothing.x }}",
    "'pad_token' is undefined": "{{ 'a' + pad_token }}",
    "division by zero": "{{ 1 % 0 }}",
    "64 bits": "{{ 9223372036854775807 + 1 }}",
    "cannot unpack": "{% set a, b = [1] %}",
    "outside a loop": "{% break %}",
    "'if' is not closed": "{% if 1 %}{% endfor %}",
    "'endif' closes nothing": "{% endif %}",
    "a tag is not closed": "{{ 1",
    "a string is not closed": "{{ 'a\\",
    "a comment is not closed": "{# a",
    "the tag ends too soon": "{{ 1 + }}",
    "limit of 262144 bytes": "a" * 262145,
    "statements nest more than 32": "{% if 1 %}" * 9999,
    "expression nests more than 32": "{{" + "(" * 99999 + "}}",
    "more than 128 levels": "{{ 1" + "+1" * 99999 + "}}",
    "value nests more than 32": repeated(99, "{% set n.x = [n.x] %}", "1"),
    "part of another value": repeated(1, "{% set n.x = n %}", "1"),
    "limit of 16777216 bytes": repeated(99, "{% set n.x = n.x + n.x %}", "'a'"),
    "more than 2000000 steps": repeated(99999, "{{ '' }}" * 30, "1"),
    "more than 1073741824 bytes": repeated(99999, "{{ n.x is none }}", "range(9999)"),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_is_refused_is_named(cause):
    assert cause in ours(REFUSED[cause])["error"]


ROLES = (
    "{{ bos_token }}|{{ eos_token }}|{{ unk_token }}|{{ pad_token }}|{{ add_generation_prompt }}"
)
NAMED = [{"name": "tool_use", "template": "other"}, {"name": "default", "template": ROLES}]


@pytest.mark.parametrize("kind", ["PreTrainedTokenizerFast", "LlamaTokenizer", "Qwen2Tokenizer"])
@pytest.mark.parametrize(("setting", "file"), [(ROLES, None), (NAMED, None), ("other", ROLES)])
def test_the_template_and_the_tokens_of_a_folder(kind, setting, file, tmp_path):
    Tokenizer(models.BPE({"a": 0}, [])).save(str(tmp_path / "tokenizer.json"))
    config = {"tokenizer_class": kind, "chat_template": setting, "unk_token": None}
    write_json(
        tmp_path, tokenizer_config=config, special_tokens_map={"eos_token": {"content": "<e>"}}
    )
    if file:
        (tmp_path / "chat_template.jinja").write_text(file + "\n")
    apply = AutoTokenizer.from_pretrained(tmp_path).apply_chat_template
    expected = [apply(CHAT, tokenize=False, add_generation_prompt=flag) for flag in (False, True)]
    assert ask(folder=tmp_path, chat=CHAT) == {"chat": expected}


def test_a_model_with_no_template_says_so(tmp_path):
    assert "has no chat template" in ask(folder=tmp_path, chat=CHAT)["error"]
    assert "has no chat template" in ask(gguf={}, chat=CHAT)["error"]
    write_json(tmp_path, tokenizer_config={"chat_template": NAMED[:1]})
    assert "no template that is named 'default'" in ask(folder=tmp_path, chat=CHAT)["error"]
