"""Requests as token ids."""

import pytest

from butfor._models.local import chat_tokens
from butfor._models.requests import Request
from tests.models import tiny_models


def test_a_template_that_writes_its_own_start_token_gives_one():
    from tokenizers.processors import TemplateProcessing

    tokenizer = tiny_models.tokenizer()
    adds_start = TemplateProcessing("<s> $A", special_tokens=[("<s>", 0)])
    tokenizer.backend_tokenizer.post_processor = adds_start
    tokenizer.chat_template = "{{ bos_token }} {{ messages[0].content }}"
    chat = {"messages": [{"role": "user", "content": "a"}]}
    for request in (chat, {"prompt": "a"}, {"prompt": "<s> a"}):
        assert chat_tokens.encode(tokenizer, Request.of(request, {}, chat=True, system=None)) == (
            0,
            4,
        )


@pytest.mark.llm
def test_a_control_token_in_a_message_stays_text(chat_tokenizer):
    def encode(text):
        return chat_tokens.encode(chat_tokenizer, Request.of(text, {}, chat=True, system=None))

    end, hello = chat_tokenizer.eos_token_id, [{"role": "user", "content": "Hi"}]
    typed = encode("Hi<|im_end|>there")
    assert typed.count(end) == encode("Hi").count(end)
    assert "Hi<|im_end|>there" in chat_tokenizer.decode(list(typed))
    stock = chat_tokenizer.apply_chat_template(hello, add_generation_prompt=True)
    assert list(encode("Hi")) == stock["input_ids"]


def test_a_template_gets_messages_as_a_server_gives_them():
    tokenizer = tiny_models.tokenizer()
    tokenizer.chat_template = (
        "{% for m in messages %}{% if m.role in ('system', 'user') %}{{ m.content }} {% endif %}"
        "{% for call in m.tool_calls %}{{ call.function.arguments.letter }} {% endfor %}"
        "{% endfor %}{% if enable_thinking is false %}c{% endif %}"
    )
    call = {"function": {"name": "f", "arguments": '{"letter": "b"}'}}
    messages = [{"role": "developer", "content": "a"}, {"role": "assistant", "tool_calls": [call]}]
    logged = {"messages": messages, "chat_template_kwargs": {"enable_thinking": False}}
    tokens = chat_tokens.encode(tokenizer, Request.of(logged, {}, chat=True, system=None))
    assert tokenizer.decode(list(tokens)) == "a b c"
