"""Units, locks and masks, on text and on chat messages."""

import copy
import re
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

import butfor
from butfor._core.spans import apply_changes
from butfor._prompt.text.masking import Masker
from butfor._prompt.text.parts import PartRules, Parts
from butfor._prompt.text.prompt import Prompt
from butfor._prompt.text.units import UNITS
from tests.prompt.scripted import PROMPT, caused_by, echo, explainer, masked

AWKWARD = st.text(st.sampled_from("ab .!\n\r\t\u00a0\u2028今。ก้😀\u0301ש\ud83d") | st.characters())


def divide(prompt, unit="word", mask="_", locked=(), roles=()):
    checked = Prompt(prompt)
    parts = Parts(checked, PartRules(unit, locked, roles))
    return parts.top, Masker(checked, mask, parts.locked)


def texts(prompt, unit="word", **options):
    parts, masker = divide(prompt, unit, **options)
    return [masker.prompt.text_of(part) for part in parts]


@pytest.mark.parametrize(
    ("unit", "text", "expected"),
    [
        ("word", " Don't  stop,\tnow. ", ["Don't", "stop,", "now."]),
        ("word", "GPT是好的。", ["GPT", "是", "好", "的", "。"]),
        ("word", "น้ำดี नमस्ते שלום 👩‍👧", ["น้ำ", "ดี", "नमस्ते", "שלום", "👩‍👧"]),
        (
            "sentence",
            "Dr. Ö 😀 left.  Why?\nRules:\n- One",
            ["Dr. Ö 😀 left.", "Why?", "Rules:", "- One"],
        ),
        ("sentence", "A line that\nwraps. 晴れ。雨。", ["A line that\nwraps.", "晴れ。", "雨。"]),
        ("line", "a b\r\n\r\n c\n", ["a b", "c"]),
        ("paragraph", "a\r\nb\r\n \r\nc\n\n\nd", ["a\r\nb", "c", "d"]),
        ("message", " a\n\nb ", ["a\n\nb"]),
        (re.compile(r"<d>.*?</d>"), "x <d>a b</d><d>c</d>", ["<d>a b</d>", "<d>c</d>"]),
        (lambda text: [(2, 3), (0, 1)], "a b", ["a", "b"]),
        ([(0, 3), (4, 5)], "a b c", ["a b", "c"]),
    ],
)
def test_units(unit, text, expected):
    assert texts(text, unit) == expected


@given(
    AWKWARD.filter(str.strip), st.sampled_from(sorted(UNITS)), st.sampled_from(["_", ""]), st.data()
)
def test_any_text_comes_back_exactly_and_its_changes_describe_the_edit(text, unit, mask, data):
    parts, masker = divide(text, unit, mask)
    assert masker.render(frozenset()) == text
    assert "".join("".join(texts(text, unit)).split()) == "".join(text.split())
    chosen = frozenset(data.draw(st.sets(st.sampled_from(parts))))
    changes = masker.changes(chosen)
    assert all(text[change.start : change.end] == change.before for change in changes)
    assert all(a.end <= b.start for a, b in pairwise(changes))
    assert apply_changes(text, changes) == masker.render(chosen)


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("a", "b c\nd e"),
        ("b", "a c\nd e"),
        ("ab", "c\nd e"),
        ("bc", "a\nd e"),
        ("d", "a b c\ne"),
        ("e", "a b c\nd"),
        ("abcde", ""),
    ],
)
def test_deleting_leaves_no_hole(words, expected):
    parts, masker = divide("a b c\nd e", mask="")
    assert masker.render(frozenset(parts["abcde".index(word)] for word in words)) == expected


def test_few_shot_examples_as_the_users_own_spans():
    prompt = "Reply in kind.\n\nQ: hi\nA: hello\n\nQ: yo\nA: rude stuff\n\nQ: hey\nA:"
    spans = [match.span() for match in re.finditer(r"Q: \w+\nA: .+\n", prompt)]
    generator = caused_by("rude")
    result = explainer(generator, unit=spans).explain(prompt, count=1)
    assert masked(result) == [["Q: yo\nA: rude stuff\n"]]
    assert generator.prompts[0] == prompt


def test_a_replacement_function_is_asked_once_for_each_part():
    asked = []

    def soften(word):
        asked.append(word)
        return "kind" if word == "rude" else word.upper()

    result = explainer(caused_by("rude"), mask=soften).explain(PROMPT, count=1)
    assert result.counterfactuals[0].input == PROMPT.replace("rude", "kind")
    assert len(asked) == len(set(asked))


def test_locks_cut_parts_and_match_whole_words():
    assert texts("Start art, now", locked="art") == ["Start", "now"]
    assert texts("Keep {name} safe. Go.", "sentence", locked=re.compile("{.*}")) == [
        "Keep",
        "safe.",
        "Go.",
    ]
    assert texts("a b c", locked=[(0, 3)]) == ["c"]


def test_locked_text_and_roles_reach_the_model_in_every_variant():
    chat = [{"role": "system", "content": "Be rude."}, {"role": "user", "content": "Help me now"}]
    generator = caused_by("rude")
    result = explainer(generator, locked="me", locked_roles="system", mask="").explain(chat)
    assert result.ending == "no_cause"
    assert all(sent[0] == chat[0] and "me" in sent[1]["content"] for sent in generator.prompts)


def test_a_lock_that_matches_nothing_is_pointed_out():
    assert "'polite'" in explainer(echo, locked=["polite"]).explain(PROMPT).notes[0]


def test_changes_in_chat_messages_name_their_message_and_leave_the_callers_list_alone():
    picture = {"type": "image_url", "image_url": {"url": "data:,"}}
    content = [{"type": "text", "text": "Look. "}, picture, {"type": "text", "text": "So rude"}]
    chat = [
        {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]},
        {"role": "user", "content": content},
    ]
    before = copy.deepcopy(chat)

    def appending(messages):
        messages.append({"role": "assistant", "content": "rude"})
        return echo(messages[:-1])

    result = explainer(appending).explain(chat)
    (change,) = result.counterfactuals[0].changes
    assert (change.message, change.start, change.end) == (1, 9, 13)
    assert result.counterfactuals[0].input[1]["content"][1:] == [
        picture,
        {"type": "text", "text": "So _"},
    ]
    assert chat == before == result.original


def test_the_openai_clients_own_message_objects_are_accepted():
    from openai.types.chat import ChatCompletionMessage

    chat = [ChatCompletionMessage(role="assistant", content="So rude")]
    answer = explainer(echo).explain(chat).counterfactuals[0]
    assert answer.input == [{"role": "assistant", "content": "So _"}]


@pytest.mark.parametrize(
    ("prompt", "options", "words"),
    [
        ("", {}, "empty"),
        (" \n", {}, "empty"),
        ([], {}, "empty"),
        (None, {}, "A prompt is text"),
        (b"bytes", {}, "bytes"),
        (["one", "two"], {}, "explain_many"),
        ([{"role": "user", "content": 5}], {}, "content of message 0"),
        ({"model": "m"}, {}, '"messages" or "prompt"'),
        ("a b", {"unit": "sentences"}, "Did you mean 'sentence'"),
        ("a b", {"unit": []}, "A unit is"),
        ("a b", {"unit": [(0, 9)]}, "not within"),
        ("a b", {"unit": [(0, 2), (1, 3)]}, "overlap"),
        ("a b", {"unit": str.split}, "not a .start, end. span"),
        ("a b", {"locked": ["a b"]}, "no part to mask"),
        ("a b", {"locked": [""]}, "A lock is"),
        ("a b", {"locked_roles": ["sytem"]}, "Did you mean 'system'"),
        ("rude b", {"mask": len}, "not text"),
        ("a b", {"mask": None}, "mask must be"),
        pytest.param("a " * 20_001, {}, "limit is 20,000", id="too many parts"),
    ],
)
def test_bad_prompts_and_units_are_named(prompt, options, words):
    with pytest.raises(butfor.InputError, match=words):
        explainer(echo, **options).explain(prompt)
