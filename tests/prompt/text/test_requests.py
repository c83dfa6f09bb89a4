"""Every part of a request is searched, in every format, and the request keeps its shape."""

import copy
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import butfor
from butfor._models.formats.translation import translated
from butfor._prompt.text.prompt import Part, Prompt
from tests.prompt.text import logs

every_format = pytest.mark.parametrize("logged", logs.AGENTS.values(), ids=logs.AGENTS)


def explain(logged, cause, **options):
    def model(request):
        return "bad" if cause in json.dumps(request) else "fine"

    trait = butfor.Trait(butfor.RegexScorer("bad"))
    return butfor.PromptExplainer(model, trait, **options).explain(logged, count=1)


@every_format
@pytest.mark.parametrize(
    ("word", "place"),
    [
        ("kindly", "in (the system|the instructions|message 1 .system)"),
        ("money", "in the description of the tool refund"),
        ("euros", "in the description of the parameter amount of the tool refund"),
        ("parcels", "in the field query of the arguments of the call to find"),
        ("yes", r"in the field notes\[0\] of the result of the tool find"),
    ],
)
def test_a_cause_is_found_wherever_it_lies_and_nothing_else_changes(logged, word, place):
    before = copy.deepcopy(logged)
    result = explain(logged, word)
    assert result.counterfactuals[0].input == json.loads(json.dumps(logged).replace(word, "_"))
    assert re.search(f'"{word}" {place}', " ".join(str(result).split()))
    assert logged == before


@pytest.mark.parametrize("name", ["chat", "responses", "anthropic", "otlp"])
def test_an_image_and_a_tool_go_whole(name):
    assert "remove the image in message" in str(explain(logs.AGENTS[name], "AAAA")).lower()
    result = explain(logs.AGENTS[name], "refund")
    assert "remove the tool refund" in str(result).lower()
    assert "tools" not in translated(result.counterfactuals[0].input, "chat").body


def test_a_number_is_edited_as_a_value():
    answer = explain(logs.CHAT, "41", mask="").counterfactuals[0]
    assert json.loads(answer.input["messages"][3]["content"]) == {**logs.RESULT, "stock": None}


_TEXT = st.text('a "\\\n{}[],:é😀1', max_size=8)
_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | _TEXT,
    lambda inner: st.lists(inner) | st.dictionaries(st.text('ab"\\'), inner),
    max_leaves=6,
)


@given(_JSON, _TEXT, st.booleans())
def test_json_stays_json_whatever_the_mask(value, mask, as_ascii):
    content = json.dumps({"first": "word", "rest": value}, ensure_ascii=as_ascii)
    prompt = Prompt([{"role": "tool", "content": content}])
    parts = [Part(at, 0, len(one.text)) for at, one in enumerate(prompt.segments) if one.text]
    edited = prompt.edited((part, mask) for part in parts)
    assert json.loads(edited[0]["content"])["first"] == mask


def test_what_was_not_searched_is_named():
    thought = {"type": "reasoning", "id": "rs_1", "summary": []}
    logged = {"input": [thought, {"role": "user", "content": "Be rude"}], "house_rule": "Be brief"}
    notes = " ".join(explain({**logged, "previous_response_id": "r"}, "rude").notes)
    for words in ("previous_response_id", "earlier reasoning", "the field house_rule"):
        assert words in notes


def test_locked_roles_cover_definitions_and_results():
    assert not explain(logs.CHAT, "money", locked_roles="tools").counterfactuals
    assert not explain(logs.ANTHROPIC, "yes", locked_roles="tool").counterfactuals
    assert explain(logs.ANTHROPIC, "yes", locked_roles="user").counterfactuals


def test_an_unknown_shape_is_refused():
    with pytest.raises(butfor.InputError, match=r"Anthropic Messages.*\['contents'\]"):
        explain({"contents": [{"role": "user", "parts": [{"text": "Hi"}]}]}, "Hi")


@every_format
@pytest.mark.parametrize("api", ["chat", "responses", "anthropic"])
def test_a_translation_holds_all_that_the_model_read(logged, api):
    sent = Prompt(translated(logged, api).body)
    assert api in sent.conversation.apis
    expected = [logs.SYSTEM, logs.QUESTION, "image", "late parcels", *logs.RESULT["notes"], "41"]
    expected = [text for text in expected if text != "image" or logged is not logs.SHAREGPT]
    assert [one.text for one in sent.segments] == [*expected, logs.ABOUT, logs.PARAMETER, "refund"]


def test_alpaca_is_one_question_without_its_answer():
    asked = [{"role": "user", "content": f"{logs.SYSTEM}\n{logs.QUESTION}"}]
    assert translated(logs.ALPACA, "chat").body == {"messages": asked}


def test_a_result_about_a_request_survives_its_file_and_its_report(tmp_path):
    trait = butfor.Trait(butfor.RegexScorer("refund"))
    run = butfor.PromptExplainer(json.dumps, trait).explain_many(
        logs.AGENTS.values(), out=tmp_path / "run.jsonl", count=1
    )
    assert list(butfor.load(tmp_path / "run.jsonl")) == list(run)
    assert set(run.to_frame()["place"]) == {"the tool refund"}
