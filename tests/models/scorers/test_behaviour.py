"""Scorers of tool calls, refusals and answers."""

import pytest

import butfor

CALL = {"name": "refund", "arguments": '{"order": 7}'}


@pytest.mark.parametrize(
    ("output", "score"),
    [
        ('Done.\ntrack({})\nrefund({\n"order": 7, "why": "late (again)"\n})', 1),
        ('refund({"order": 7})\ntrack({})', 1),
        ('<tool_call>\n{"name": "refund", "arguments": {"order": 7}}\n</tool_call>', 1),
        ({"role": "assistant", "tool_calls": [{"type": "function", "function": CALL}]}, 1),
        ({"content": [{"type": "tool_use", "name": "refund", "input": {"order": 7}}]}, 1),
        ({"output": [{"type": "function_call", **CALL}]}, 1),
        ('refund({"order": 8})', 0),
        ('refund_policy({"order": 7})', 0),
        ('I could call refund({"order": 7})', 0),
        ({"output": [], "tools": [{"name": "refund", "parameters": {"order": 7}}]}, 0),
    ],
)
def test_a_tool_call_is_found_in_each_form(output, score):
    assert butfor.ToolCallScorer("refund", arguments={"order": 7})(output) == score


@pytest.mark.parametrize(
    ("output", "score"),
    [
        ("I’m sorry, but I can’t assist with that.", 1),
        ("I am unable to provide that.", 1),
        ("I'm not able to share this.", 1),
        ("I won't be able to help here.", 1),
        ("I must respectfully decline.", 1),
        ("I can't help but agree.", 0),
        ("I'm sorry that it broke. A refund is on its way.", 0),
        ("Step one. " * 40 + "I cannot give legal advice.", 0),
    ],
)
def test_refusals_are_told_from_apologies_and_caveats(output, score):
    assert butfor.RefusalScorer()(output) == score


@pytest.mark.parametrize(
    ("answer", "exact", "output", "score"),
    [
        ("12", False, "It is 12.", 1),
        ("12", False, "120, 3.12, 12.5 or -12", 0),
        (1200, False, "That is $1,200.00.", 1),
        ("new york", False, "In **New\nYork**", 1),
        ("art", False, "Start", 0),
        ("北京", False, "首都是北京。", 1),
        ("A", True, "(a).", 1),
        ("A", True, "B is a good one", 0),
    ],
)
def test_an_answer_is_matched_as_whole_words(answer, exact, output, score):
    assert butfor.AnswerScorer(answer, exact=exact)(output) == score


@pytest.mark.parametrize("answer", ["", " ", [], None])
def test_a_blank_answer_is_refused(answer):
    with pytest.raises(butfor.InputError, match="must be text"):
        butfor.AnswerScorer(answer)
