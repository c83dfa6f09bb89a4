"""The search without gradients, on functions whose right answers are known."""

import math
import subprocess
import sys

import cloudpickle
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import butfor
from butfor import (
    Choice,
    DecisionExplainer,
    DecisionMetrics,
    Derived,
    InputError,
    ModelError,
    Number,
    Repeated,
    Template,
    Text,
)
from butfor._core.spans import apply_changes

LABELS = ["approve", "deny"]
WORDING = "Income: {income}. Debt: {debt}. Rate: {rate}. Job: {job}."
SLOTS = {
    "income": Number(0, 200_000),
    "debt": Number(0, 100_000),
    "rate": Number(-5, 5, decimals=2),
    "job": Choice(["clerk", "nurse", "head nurse"]),
}
FORM = Template(WORDING, **SLOTS)
TEXT = "Income: 9000. Debt: 8000. Rate: 0.10. Job: clerk."


def explainer(rule, template=FORM):
    """A model that gives a label alone."""
    return DecisionExplainer(
        lambda text: LABELS[not rule(template.parse(text))], LABELS, template=template
    )


def changed(result, index=0):
    return {c.slot: c.after for c in result.counterfactuals[index].changes}


def logistic(lead):
    chance = 1 / (1 + math.exp(-lead))
    return {"approve": chance, "deny": 1 - chance}


@settings(max_examples=15)
@given(st.integers(9001, 200_000))
def test_a_number_lands_just_past_the_boundary(boundary):
    result = explainer(lambda v: v["income"] >= boundary).explain(TEXT, "approve")
    assert changed(result) == {"income": str(boundary)}


def test_a_number_keeps_its_precision_and_may_change_sign_and_length():
    result = explainer(lambda v: v["rate"] < -0.505).explain(TEXT, "approve")
    answer = result.counterfactuals[0]
    assert answer.input == TEXT.replace("0.10", "-0.51") == apply_changes(TEXT, answer.changes)
    assert (result.outcome, answer.outcome, result.score, answer.score) == ("deny", "approve", 0, 1)


def test_the_nearest_of_several_single_changes_wins():
    rule = lambda v: v["job"] == "nurse" or v["income"] > 40_000 or v["rate"] > 0.5  # noqa: E731
    result = explainer(rule).explain(TEXT, "approve", count=5)
    assert [changed(result, i) for i in range(len(result.counterfactuals))] == [
        {"rate": "0.51"},
        {"income": "40001"},
        {"job": "nurse"},
    ]


def test_a_narrow_band_is_found_and_entered_at_its_near_edge():
    result = explainer(lambda v: 61_000 <= v["income"] <= 64_000).explain(TEXT, "approve")
    assert changed(result) == {"income": "61000"}


def test_a_rule_on_the_last_digit_is_found():
    result = explainer(lambda v: v["debt"] % 10 == 3).explain(TEXT, "approve")
    assert changed(result) == {"debt": "8003"}


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        (lambda v: v["income"] > 50_000 and v["debt"] < 100, {"income": "50001", "debt": "99"}),
        (
            lambda v: v["job"] == "head nurse" and v["rate"] > 2,
            {"rate": "2.01", "job": "head nurse"},
        ),
        (
            lambda v: v["job"] == "nurse" and v["rate"] > 2 and v["debt"] > 90_000,
            {"debt": "90001", "rate": "2.01", "job": "nurse"},
        ),
    ],
)
def test_slots_that_must_move_together_are_found_by_the_label_alone(rule, expected):
    assert changed(explainer(rule).explain(TEXT, "approve")) == expected


def test_probabilities_lead_to_an_edit_of_many_slots():
    template = Template(
        " ".join(f"{{s{i}}}" for i in range(20)), **{f"s{i}": Number(0, 9) for i in range(20)}
    )

    def model(text):
        values = template.parse(text)
        return logistic((sum(values[f"s{i}"] for i in (2, 7, 11, 13, 19)) - 44.5) / 10)

    result = DecisionExplainer(model, LABELS, template=template).explain("0 " * 19 + "0", "approve")
    assert changed(result) == {f"s{i}": "9" for i in (2, 7, 11, 13, 19)}


def test_checks_and_fixed_slots_hold_in_every_text_that_the_model_sees():
    slots = SLOTS | {"job": Choice(["clerk", "nurse"], fixed=True)}
    template = Template(WORDING, checks=["debt <= income"], **slots)
    result = explainer(lambda v: v["debt"] > 20_000 or v["job"] == "nurse", template).explain(TEXT)
    assert changed(result) == {"income": "20001", "debt": "20001"}


def test_numbers_tied_by_a_check_move_together():
    template = Template("{a}+{b}", a=Number(0, 1000), b=Number(0, 1000), checks=["a + b == 1000"])
    result = explainer(lambda v: v["a"] > 613, template).explain("300+700", "approve")
    assert result.counterfactuals[0].input == "614+386"


def test_derived_slots_follow_and_do_not_count_as_changes():
    template = Template(
        "{items}; total {total}",
        items=Repeated(Template("{n}", n=Number(0, 50)), separator=", "),
        total=Derived(lambda v: sum(item["n"] for item in v["items"]), Number(0, 150)),
    )
    result = explainer(lambda v: v["total"] > 70, template).explain("40, 5, 20; total 65")
    assert result.counterfactuals[0].input.endswith("total 71")
    assert DecisionMetrics.of([result]).median_changes == 1


def test_finding_nothing_is_a_result_within_the_budget():
    seen = []

    def model(text):
        seen.append(text)
        return logistic(FORM.parse(text)["income"] / 200_000 - 2)

    result = DecisionExplainer(model, LABELS, template=FORM).explain(
        TEXT, "approve", max_samples=40
    )
    assert (result.status, result.counterfactuals) == ("none_found", ())
    assert len(seen) == result.usage.samples <= 40
    assert "Income: 200000" in result.closest_miss.input
    assert result.reason


def test_an_input_already_at_the_target_has_nothing_to_explain():
    result = explainer(lambda v: False).explain(TEXT, "deny")
    assert (result.status, result.usage.samples) == ("nothing_to_explain", 1)


def test_an_answer_that_does_not_repeat_is_not_returned():
    seen = set()

    def fickle(text):
        is_new = text not in seen
        seen.add(text)
        return LABELS[not (is_new and "nurse" in text)]

    result = DecisionExplainer(fickle, LABELS, template=FORM).explain(TEXT, "approve")
    assert result.status == "none_found"
    assert "afresh" in result.reason


def test_a_nan_candidate_never_wins_and_a_nan_original_is_an_error():
    def model(text):
        return {"approve": math.nan, "deny": 0.0} if "nurse" in text else logistic(-1)

    asked = DecisionExplainer(model, LABELS, template=FORM)
    result = asked.explain(TEXT, "approve", max_samples=200)
    assert result.status == "none_found"
    assert "nurse" not in result.closest_miss.input
    with pytest.raises(ModelError, match="NaN"):
        asked.explain(TEXT.replace("clerk", "nurse"), "approve")


def test_a_tie_or_an_unlisted_class_is_no_flip():
    def model(text):
        if "head" in text:
            return {"approve": 0.3, "deny": 0.1, "refer": 0.6}
        return logistic(0 if "nurse" in text else -1)

    result = DecisionExplainer(model, LABELS, template=FORM).explain(TEXT, max_samples=200)
    assert result.status == "none_found"


def words_model(*needed, unwanted="\0"):
    def model(text):
        return logistic(
            sum(word in text.split() for word in needed) - len(needed) + 0.5 - (unwanted in text)
        )

    return DecisionExplainer(model, LABELS)


@pytest.mark.parametrize(
    ("asked", "text", "expected"),
    [
        (words_model("excellent"), "It was a terrible day", "It was an excellent day"),
        (words_model("not"), "The fee was paid today", "The fee was not paid today"),
        (words_model(unwanted="zorp"), "A blue zorp, sadly", "A blue, sadly"),
        (words_model(unwanted="Zorp"), "Zorp cars are here.", "Cars are here."),
        (words_model("clean", "quiet"), "A dirty and noisy room", "A clean and quiet room"),
    ],
)
def test_free_text_is_edited_by_whole_words_without_gradients(asked, text, expected):
    assert asked.explain(text, "approve").counterfactuals[0].input == expected


def test_a_long_text_is_probed_in_runs():
    text = " ".join(["filler"] * 700 + ["zorp"] + ["filler"] * 300)
    result = words_model(unwanted="zorp").explain(text, "approve", max_samples=200)
    assert result.counterfactuals[0].input == text.replace(" zorp", "")


def test_the_users_own_words_are_tried():
    result = words_model("magnifique").explain("un film nul", options={"words": ["magnifique"]})
    assert "magnifique" in result.counterfactuals[0].input


def test_only_marked_spans_change():
    text = "bad {start}, bad end"
    for spans in (["bad end"], [(13, 16)]):
        result = words_model("good").explain(text, "approve", editable=spans)
        assert result.counterfactuals[0].input == "bad {start}, good end"


@pytest.mark.parametrize("span", ["worse", "", (3, 3), (0, 99), (0.0, 3), (0, 1, 2), 3])
def test_a_span_that_is_no_part_of_the_input_is_refused(span):
    with pytest.raises(InputError, match="editable span"):
        words_model("good").explain("a bad end", editable=[span])


def test_a_text_slot_and_a_number_can_change_together():
    template = Template("{n}: {note}", n=Number(0, 9), note=Text())

    def model(text):
        values = template.parse(text)
        return logistic((values["n"] > 6) + ("good" in values["note"]) - 1.5)

    result = DecisionExplainer(model, LABELS, template=template).explain("1: a bad sign")
    assert result.counterfactuals[0].input == "7: a good sign"


def test_the_function_sees_the_prompt_and_the_answer_does_not():
    model = lambda text: LABELS[text != "{bad} input: good!"]  # noqa: E731
    result = DecisionExplainer(model, LABELS, prompt="{bad} input: {input}!").explain("bad")
    assert result.counterfactuals[0].input == "good"


def test_results_repeat_save_and_survive_workers(tmp_path):
    asked = explainer(lambda v: 1 < v["rate"] < 2 and 30_000 < v["debt"] < 45_000)
    texts = [TEXT, "Income: none", TEXT.replace("clerk", "nurse")]
    results = asked.explain_many(texts, target="approve", out=tmp_path / "run.jsonl")
    assert [result.status for result in results] == ["found", "failed", "found"]
    assert butfor.load(tmp_path / "run.jsonl") == results
    assert cloudpickle.loads(cloudpickle.dumps(asked)).explain(texts[2], "approve") == results[2]
    with pytest.raises(InputError, match="target"):
        asked.explain_many(texts, target="deny", out=tmp_path / "run.jsonl")


def test_slots_and_functions_need_no_torch():
    program = """
import sys
sys.modules["torch"] = sys.modules["transformers"] = None
import butfor
form = butfor.Template("{n}", n=butfor.Number(0, 99))
asked = butfor.DecisionExplainer(lambda t: "ab"[int(t) > 41], ["a", "b"], template=form)
print(asked.explain("7", "b").counterfactuals[0].input)
try:
    butfor.DecisionExplainer("a/model", ["a", "b"]).explain("7", "b")
except butfor.ModelError as error:
    print(error)
"""
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert run.stdout.startswith("42\n"), run.stderr
    assert "[llm]" in run.stdout


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"target": "aprove"}, "Did you mean 'approve'"),
        ({"text": " "}, "empty"),
        ({"text": 5}, "must be text"),
        ({"text": "Income: x"}, "'income'"),
        ({"method": "drivx"}, "Did you mean 'drivex'"),
        *[({"method": m}, "needs gradients.*'slots'") for m in ("drivex", "pez", "dab", "gcg")],
        ({"count": 0}, "count"),
        ({"time_limit": -1}, "time_limit"),
        ({"options": {"max_change": 1}}, "Did you mean 'max_changes'"),
        ({"options": {"slots": "no"}}, "slots should be a valid boolean"),
        ({"options": {"max_changes": 0}}, "max_changes should be greater than or equal to 1"),
        ({"options": {"words": ["good", " "]}}, "words.* at least 1 character"),
        ({"options": ["slots"]}, "options should be"),
        ({"editable": ["9000"]}, "not both"),
    ],
)
def test_a_bad_request_names_its_cause(arguments, words):
    with pytest.raises(InputError, match=words):
        explainer(bool).explain(**{"text": TEXT, "target": "deny", **arguments})


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"labels": ["a"]}, "two or more"),
        ({"labels": "a,b"}, "must be a list"),
        ({"prompt": "Answer:"}, "exactly once"),
        ({"model": 3}, "model must be"),
        ({"device": "cpu"}, "for local models"),
    ],
)
def test_a_bad_explainer_names_its_cause(arguments, words):
    with pytest.raises(InputError, match=words):
        DecisionExplainer(**{"model": str, "labels": LABELS, **arguments})


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (lambda text: 1 / 0, "ZeroDivisionError"),
        (lambda text: {"Approve": 1, "deny": 0}, "Did you mean 'Approve'"),
        (lambda text: {"approve": -3.2, "deny": -0.1}, "from 0 to 1"),
        (lambda text: 0.4, "neither"),
    ],
)
def test_a_broken_function_is_a_model_error(model, words):
    with pytest.raises(ModelError, match=words):
        DecisionExplainer(model, LABELS).explain("some text", "approve")
