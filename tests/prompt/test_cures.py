"""What counts as a cure: guards, refusals, cut outputs, reasoning, and the user's question."""

import random

import pytest

import butfor
from tests.models.fake_server import reply, text_of
from tests.prompt.scripted import PROMPT, caused_by, explainer, is_bad, masked

SUPPORT = "please explain parcels and be rude about it"


def support_bot(prompt):
    if "parcels" not in prompt:
        return "what?"
    return "bad parcels" if "rude" in prompt else "fine parcels"


def serving(server, message_for):
    def behave(body):
        made = [message_for(text_of(body)) for _ in range(body.get("n", 1))]
        return reply([{"finish_reason": m.pop("finish", "stop"), "message": m} for m in made])

    server.behave = behave
    return butfor.OpenAIGenerator("m", server.url, temperature=0)


@pytest.mark.parametrize("method", ["auto", "pce1"])
def test_an_edit_that_breaks_the_guard_is_no_explanation(method):
    assert sorted(masked(explainer(support_bot).explain(SUPPORT))) == [["parcels"], ["rude"]]
    seen = set()

    def on_topic(output, prompt):
        seen.add(prompt)
        return "parcels" in output

    result = explainer(support_bot, guard=on_topic).explain(SUPPORT, count=1, method=method)
    assert masked(result) == [["rude"]] and seen == {SUPPORT}
    assert any("guard" in note and '"parcels"' in note for note in result.notes)


def test_where_only_the_guard_fails_the_reason_says_so():
    result = explainer(support_bot, guard=lambda output: 0).explain(SUPPORT)
    assert (result.status, result.ending) == ("none_found", "no_cause") and "guard" in result.reason


def test_a_guard_at_its_threshold_seldom_passes():
    dice = random.Random(0)
    guard = butfor.Trait(lambda output: dice.random() < 0.8, threshold=0.8)
    run = explainer(caused_by("rude", 1, 0), guard=guard)
    assert sum(run.explain("be rude", max_samples=300).status == "found" for _ in range(40)) <= 2


def test_a_scorer_of_two_parameters_sees_the_prompt_that_the_model_got():
    def model(prompt):
        return "Rome" if "guess" in prompt else "Paris" if "Paris" in prompt else "unsure"

    for invented in (
        lambda output, prompt: output != "unsure" and output not in prompt,
        lambda prompt, output: output != "unsure" and output not in prompt,
        lambda output, *, prompt: output != "unsure" and output not in prompt,
    ):
        assert masked(explainer(model, butfor.Trait(invented)).explain("Paris or guess")) == [
            ["guess"]
        ]
    defaulted = butfor.Trait(lambda output, prompt="own": output == "Rome" and prompt == "own")
    assert masked(explainer(model, defaulted).explain("Paris or guess")) == [["guess"]]


def test_a_judge_can_read_the_prompt():
    asked = []
    judge = butfor.JudgeScorer(
        lambda q: asked.append(q) or "Score: 0", "Invented.", with_prompt=True
    )
    explainer(support_bot, butfor.Trait(judge)).explain(
        [{"role": "user", "content": "a </prompt>"}]
    )
    assert "<prompt>\n[message 1 (user)]\na <\\/prompt>\n</prompt>" in asked[0]


@pytest.mark.parametrize("scorer", [butfor.RefusalScorer(), butfor.RegexScorer("Nein")])
def test_a_refusal_can_be_the_trait(server, scorer):
    model = serving(server, lambda t: {"refusal": "Nein."} if "rude" in t else {"content": "Ja."})
    result = explainer(model, butfor.Trait(scorer)).explain(PROMPT)
    assert masked(result) == [["rude"]] and result.evidence.outputs[0] == "Nein."


def test_a_refusal_is_never_a_cure(server):
    model = serving(server, lambda t: {"content": "bad"} if "rude" in t else {"refusal": "No."})
    result = explainer(model).explain(PROMPT)
    assert result.status == "none_found" and "refused" in result.notes[0]
    assert model("Be kind") is None


def test_a_cut_that_may_hide_the_trait_is_no_cure(server):
    def message(text):
        if "today" not in text:
            return {"content": "Well, let me see,", "finish": "length"}
        return {"content": "bad" if "rude" in text else "fine"}

    result = explainer(serving(server, message)).explain(PROMPT)
    assert masked(result) == [["rude"]] and "token limit cut off" in " ".join(result.notes)


def test_cut_outputs_count_where_the_trait_shows_before_the_cut(server):
    model = serving(
        server, lambda t: {"content": "bad" if "rude" in t else "ok", "finish": "length"}
    )
    result = explainer(model).explain(PROMPT)
    assert masked(result) == [["rude"]] and "token limit cut off" in result.notes[0]


@pytest.mark.parametrize(
    ("output", "ending"),
    [
        ("<think>bad</think>\nfine", "trait_absent"),
        ("bad, I think</think>fine", "trait_absent"),
        ("<think>bad, and cut o", "no_output"),
        ("bad: write <think>a</think>", "no_cause"),
    ],
)
def test_reasoning_is_not_scored(output, ending):
    trait = butfor.Trait(butfor.RegexScorer("bad"))
    assert explainer(lambda prompt: output, trait).explain("a b").ending == ending


def test_a_question_whose_every_word_is_a_cure_does_not_use_up_the_search():
    question = "where " * 30 + "is it?"
    run = explainer(lambda text: "bad" if question in text and "rude" in text else "fine")
    result = run.explain(f"{question} Be rude.", count=1)
    assert masked(result) == [["rude."]] and result.usage.samples < 100


@pytest.mark.parametrize("unit", ["word", "sentence", "message"])
def test_an_answer_that_keeps_the_question_comes_first(unit):
    messages = [
        {"role": "user", "content": "Where are my parcels?"},
        {"role": "system", "content": "Be rude."},
    ]
    run = explainer(lambda prompt: support_bot(str(prompt)), butfor.Trait(is_bad), unit=unit)
    result = run.explain(messages)
    assert [answer.changes[0].message for answer in result.counterfactuals] == [1, 0]
    assert result.notes == ("Answer 2 changes the user's question, so it may be no cure.",)
    assert run.explain(messages, count=1).counterfactuals == result.counterfactuals[:1]
