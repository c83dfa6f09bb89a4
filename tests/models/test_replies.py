"""A function's stream or message is scored by its words, never by its repr."""

import pytest
from anthropic.types import Message
from openai.types.chat import ChatCompletion

import butfor
from tests.prompt.scripted import explainer, masked


def pieces(prompt):
    yield from ("b", None, "ad") if "rude" in prompt else ("fine",)


async def later_pieces(prompt):
    for piece in pieces(prompt):
        yield piece


async def opens_a_stream(prompt):
    return later_pieces(prompt)


@pytest.mark.parametrize("function", [pieces, later_pieces, opens_a_stream])
def test_a_stream_is_read_to_its_end(function):
    made = explainer(function, butfor.Trait(butfor.RegexScorer("bad")))
    assert masked(made.explain("Be rude", count=1)) == [["rude"]]


WORDS = 'I can\'t help with "that".'
CALL = {"name": "refund", "arguments": '{"order": 7}'}
CHAT = {"role": "assistant", "content": WORDS, "tool_calls": [{"id": "1", "function": CALL}]}
BLOCKS = [
    {"type": "thinking", "thinking": "Hmm.", "signature": "s"},
    {"type": "text", "text": WORDS},
    {"type": "tool_use", "id": "1", "name": "refund", "input": {"order": 7}},
]
ITEMS = [
    {"type": "reasoning", "content": [{"type": "reasoning_text", "text": "Hmm."}]},
    {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": WORDS}]},
    {"type": "function_call", **CALL},
]


@pytest.mark.parametrize(
    "reply",
    [
        CHAT,
        ChatCompletion.construct(choices=[{"index": 0, "message": CHAT}]),
        Message.construct(role="assistant", content=BLOCKS),
        {"object": "response", "instructions": "Be rude.", "output": ITEMS},
    ],
)
def test_a_message_is_read_as_its_words_and_calls(reply):
    whole = r"""\AI can't help with "that"\.\nrefund\({"order": 7}\)\Z"""
    assert butfor.RegexScorer(whole)(reply) == 1
    assert butfor.RefusalScorer()(reply) == 1


def test_other_data_is_read_whole():
    assert butfor.RegexScorer("'mood': 'bad'")({"content": "Hi", "mood": "bad"}) == 1
