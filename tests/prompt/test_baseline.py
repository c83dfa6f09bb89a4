"""Which change since a baseline broke a prompt."""

import copy
import json
import runpy
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import butfor
from butfor._core.spans import apply_changes
from butfor._prompt.baseline.differences import differences
from butfor._prompt.text.parts import PartRules
from butfor._prompt.text.prompt import Prompt
from tests.prompt.scripted import Scripted, caused_by, explainer

OLD = (
    "You work for Acme. Be polite to customers.\n\n"
    "Never promise a refund. Answer in English, in at most three sentences.\n"
    "- Sign as Max.\n- Link to the manual."
)
NEW = (
    "You work for Acme Ltd. Be brisk with customers.\n\n"
    "Answer in French, in at most five sentences. Emojis are fine.\n"
    "- Sign as Max.\n- Mention our sale.\n- Link to the manual."
)


def bad_if(test):
    return Scripted(lambda text: float(test(text)))


def tool(name, description):
    return {"type": "function", "function": {"name": name, "description": description}}


REQUEST = {
    "messages": [
        {"role": "system", "content": "Be kind."},
        {"role": "user", "content": "An example."},
        {"role": "assistant", "content": '{"tone": "calm", "words": 20}'},
        {"role": "user", "content": "Where is my parcel?"},
    ],
    "tools": [tool("track", "Finds a parcel."), tool("escalate", "Calls a person.")],
    "temperature": 0.2,
}


@pytest.mark.parametrize(
    ("is_bad", "before", "after", "told"),
    [
        (
            lambda t: "brisk" in t,
            "brisk with",
            "polite to",
            'Replace "brisk with" with "polite to"',
        ),
        (lambda t: "Emojis" in t, " Emojis are fine.", "", 'Remove "Emojis are fine."'),
        (lambda t: "sale" in t, "- Mention our sale.\n", "", 'Remove "- Mention our sale."'),
        (lambda t: "refund" not in t, "Answer", "Never promise a refund. Answer", 'Add "Never'),
        (lambda t: "five" in t, "five", "three", 'Replace "five" with "three"'),
    ],
    ids=["rewording", "addition", "item", "deletion", "one of two in a sentence"],
)
def test_only_the_guilty_difference_is_undone(is_bad, before, after, told):
    result = explainer(bad_if(is_bad)).explain(NEW, baseline=OLD)
    (answer,) = result.counterfactuals
    assert answer.input == NEW.replace(before, after) == apply_changes(NEW, answer.changes)
    assert told in str(result) and result.usage.samples <= 45


def test_two_changes_that_each_break_it_are_undone_together_under_noise(tmp_path):
    model = Scripted(lambda text: 0.85 if "brisk" in text or "refund" not in text else 0.1)
    result = explainer(model).explain(NEW, baseline=OLD, count=1)
    fixed = NEW.replace("brisk with", "polite to").replace("Ans", "Never promise a refund. Ans")
    assert result.counterfactuals[0].input == fixed
    assert [change.needed for change in result.counterfactuals[0].changes] == [True, True]
    result.save(tmp_path / "run.jsonl")
    assert butfor.load(tmp_path / "run.jsonl")[0] == result


def changed_request():
    new = copy.deepcopy(REQUEST)
    new["messages"][2]["content"] = '{"tone": "curt", "words": 5}'
    new["messages"].insert(3, {"role": "developer", "content": "Upsell."})
    new["tools"] = [tool("track", "Finds a parcel. Use sparingly."), tool("refund", "Pays.")]
    return new | {"temperature": 1.5}


@pytest.mark.parametrize(
    ("is_bad", "told"),
    [
        (lambda t: "Upsell" in t, "Remove message 4 (developer)"),
        (lambda t: "refund" in t, "Remove the tool refund"),
        (lambda t: "escalate" not in t, "Restore the tool escalate of the baseline"),
        (lambda t: "sparingly" in t, '"Use sparingly." in the description of the tool track'),
        (lambda t: "1.5" in t, 'Replace "1.5" with "0.2" in the field temperature'),
        (lambda t: "curt" in t, '"curt" with "calm" in the field tone of message 3 (assistant)'),
    ],
)
def test_messages_tools_values_and_settings_are_differences(is_bad, told):
    new = changed_request()
    result = explainer(bad_if(is_bad)).explain(new, baseline=REQUEST)
    (answer,) = result.counterfactuals
    assert len(answer.changes) == 1 and told in str(result) and result.to_html()
    marks = ("Upsell", "refund", "escalate", "sparingly", "1.5", "curt", ": 5}")
    assert sum((m in json.dumps(answer.input)) != (m in json.dumps(new)) for m in marks) == 1


def test_a_call_and_its_result_are_undone_together():
    call = {"id": "1", "type": "function", "function": {"name": "track", "arguments": "{}"}}
    added = [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "rude"},
    ]
    old = REQUEST["messages"]
    result = explainer(caused_by("rude", 1, 0)).explain(old + added, baseline=old)
    assert [answer.input for answer in result.counterfactuals] == [old]


def test_a_sentence_in_place_of_another_is_a_rewording_however_unlike():
    result = explainer(caused_by("like", 1, 0)).explain(
        "Hi. Tell it like it is. Bye!", baseline="Hi. Be polite. Bye."
    )
    assert result.counterfactuals[0].input == "Hi. Be polite. Bye!"


def test_a_moved_sentence_is_one_difference():
    model = bad_if(lambda text: not text.startswith("Be kind."))
    result = explainer(model).explain(
        "Be brief. Use French. Be kind. Sign.", baseline="Be kind. Be brief. Use French."
    )
    assert result.counterfactuals[0].input == "Be kind. Be brief. Use French. Sign."


def test_a_baseline_that_has_the_trait_too_is_told():
    result = explainer(bad_if(lambda text: "Acme" in text)).explain(NEW, baseline=OLD)
    assert result.ending == "no_cause" and "undone, it scores 1" in result.reason


def test_a_locked_difference_stays():
    model = bad_if(lambda text: "Emojis" in text and "brisk" in text)
    result = explainer(model, locked="brisk").explain(NEW, baseline=OLD)
    assert [answer.changes[0].before.strip() for answer in result.counterfactuals] == [
        "Emojis are fine."
    ]


@pytest.mark.parametrize(
    ("baseline", "options", "words"),
    [
        (NEW, {}, "does not differ"),
        (REQUEST, {}, "another format"),
        (OLD, {"repair": "delete"}, "no mask"),
    ],
)
def test_unusable_baselines_are_refused(baseline, options, words):
    with pytest.raises(butfor.InputError, match=words):
        explainer(caused_by("x"), **options).explain(NEW, baseline=baseline)


def test_many_prompts_each_have_a_baseline_and_another_cannot_resume(tmp_path):
    run, out = explainer(caused_by("rude", 1, 0)), tmp_path / "run.jsonl"
    news, olds = ["Be very rude.", "Do be rude now."], ["Be very kind.", "Do be calm now."]
    results = run.explain_many(news, baselines=olds, out=out)
    assert [(r.original, r.counterfactuals[0].input) for r in results] == list(
        zip(news, olds, strict=True)
    )
    assert list(run.explain_many(news, baselines=olds, out=out)) == list(results)
    with pytest.raises(butfor.InputError, match="baseline"):
        run.explain_many(news, baselines=olds[::-1], out=out)


def test_the_regression_example_prints_the_prompt_to_ship(monkeypatch, capsys):
    monkeypatch.setattr(butfor, "HuggingFaceGenerator", lambda *_, **__: str)  # It reads it back.
    run = runpy.run_path(str(Path(__file__).parents[2] / "examples/prompts/regression.py"))
    assert run["NEW"].replace("at any shop", "within 30 days") in capsys.readouterr().out


PIECES = ["Be", "kind", "rude.", "Go", "now.", "- a", " ", " ", " ", "\n", "\n\n", "好", "。", ", "]
TEXTS = st.lists(st.sampled_from(PIECES), min_size=1, max_size=25).map("".join).filter(str.strip)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(TEXTS, TEXTS, st.randoms(use_true_random=False))
def test_undoing_everything_gives_the_baseline_and_changes_give_each_variant(old, new, random):
    if old != new:
        parts, masker = differences(Prompt(new), old, PartRules("word", (), ()))
        assert (masker.render(frozenset()), masker.render(frozenset(parts.top))) == (new, old)
        some = frozenset(part for part in parts.top if random.random() < 0.5)
        assert apply_changes(new, masker.changes(some)) == masker.render(some)
