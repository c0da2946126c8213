"""Chat templates give the text that transformers gives."""

import json
from pathlib import Path

import pytest
from transformers.utils.chat_template_utils import _compile_jinja_template

import texts

CHATS = [
    [{"role": "user", "content": "Hello"}],
    [
        {"role": "system", "content": ' Be "brief".\n'},
        {"role": "user", "content": "  Größe {{ 1 }} <s>\u3000"},
        {"role": "assistant", "content": "<think>\nhm\n</think>\n\nIt's 大."},
        {"role": "user", "content": ""},
    ],
]
TEMPLATES = [
    "{{ bos_token }}{% for m in messages %}\n  {% if m.role == 'user' %}\n"
    "    {{ '[INST] ' + m['content'] | trim + ' [/INST]' }}\n  {%- elif m.role is eq 'system' -%}\n"
    "  S{{ m.content }} {# note #}\n  {%+ else +%}\n{{ m.content ~ eos_token }}{% endif %}\n"
    "{% endfor %}{% if add_generation_prompt %}>{% endif %}\n",
    "{% set ns = namespace(last=-1, n=0) %}{% set n = 7 %}{% for m in messages[::-1] %}"
    "{% if m.role != 'user' %}{% continue %}{% endif %}{% set ns.last = loop.revindex0 %}"
    "{% set n = 1 %}{% break %}{% endfor %}{{ ns.last }} {{ n }} {{ ns.other }}"
    "{% for x in [] %}some{% else %}none{% endfor %}",
    "{% for m in messages if m.role != 'system' %}{{ loop.index }}/{{ loop.length }}"
    "{{ loop.first }}{{ loop.previtem.role if not loop.first else '-' }}"
    "{{ m.content.split('</think>')[-1].lstrip('\\n') }}{{ m.content[1:3] }}{{ m.content[-1:] }}"
    "{{ m.content|length }}{{ m.content.split() }}{{ m.content.rsplit(' ', 1) }}{% endfor %}",
    "{{ messages|tojson }}{{ messages|tojson(indent=2) }}{{ messages }}{{ (1,) }}"
    "{{ {'b': [1.0, none, true, 1e-7], 'a': {} }|tojson(ensure_ascii=true, sort_keys=true) }}"
    "{{ messages[-1]|tojson(separators=(',', ':')) }}{{ '\\u00e9\\x41\\t😀'|tojson(true) }}",
    "{% macro tag(name, end=false) %}<{{ '/' if end }}{{ name|upper }}>{% endmacro %}"
    "{% set text | trim %} {{ tag('a') }}x{{ tag(end=true, name='b') }} {% endset %}{{ text * 2 }}"
    "{% raw %}{{ kept }}{% endraw %}{% filter upper %}loud{% endfilter %}",
    "{{ messages|selectattr('role', 'equalto', 'user')|map(attribute='content')|join('|') }}"
    "{{ messages|rejectattr('content')|list|length }}{{ ['b', 'A']|sort|first }}{{ [3, 9]|max }}"
    "{% for key, value in messages[0].items() %}{{ key.title() }}={{ value|indent(2, true) }}"
    "{% endfor %}{{ messages[0].get('name', 'x') }}{{ missing|default('d') }}{{ '12'|int + 1 }}",
    "{{ 7 // 2 }} {{ -7 % 3 }} {{ 2 ** 3 / 4 }} {{ 1 + 2 * 3 ~ '' if 0 else 5 - -1 }} "
    "{{ not 1 in [2] and 'a' not in 'b' or 0 }} {{ tools is none }} {{ x is not defined }} "
    "{{ range(5, 0, -2)|list }} {{ 'a{}c'.format(1).replace('c', 'd') }} {{ [1][3] is defined }}"
    "{{ 'ab'.startswith(('x', 'a')) }} {{ messages is iterable }} {{ strftime_now('%Y')|length }}",
]


def expected(template, messages, ask):
    return _compile_jinja_template(template).render(
        messages=messages,
        add_generation_prompt=ask,
        tools=None,
        documents=None,
        bos_token="<s>",
        eos_token="</s>",
    )


def assert_agrees(weft, template):
    for messages in CHATS:
        for ask in (False, True):
            assert texts.render(weft, template, messages, ask) == expected(template, messages, ask)


@pytest.mark.parametrize("index", range(len(TEMPLATES)))
def test_each_part_of_jinja(weft, index):
    assert_agrees(weft, TEMPLATES[index])


def test_a_published_template(weft):
    folder = Path(texts.fetch("HuggingFaceTB/SmolLM2-135M-Instruct"))
    assert_agrees(weft, json.loads((folder / "tokenizer_config.json").read_text())["chat_template"])
