"""`prefer="natural"`, with deciders and rewriters whose rules are known."""

import re

import pytest

import butfor
from butfor import DecisionExplainer, InputError, ModelError, Number, Template, Text
from tests.models.fake_server import FakeServer, reply

LABELS = ["negative", "positive"]
OPPOSITES = {"awful": "superb", "rude": "kind", "cold": "hot"}


def critic(text):
    words = re.findall(r"\w+", text)
    good, bad = (sum(map(words.count, side)) for side in (OPPOSITES.values(), OPPOSITES))
    chance = 1 / (1 + 20 ** (bad - good + 0.1))
    return {"negative": 1 - chance, "positive": chance}


def asked_in(prompt):
    return prompt.splitlines()[-2].partition(": ")[2]


def editor(prompt):
    """Reverses what matters, and changes one word that does not."""
    swaps = OPPOSITES | {"soup": "broth"}
    return re.sub(r"\w+", lambda word: swaps.get(word[0], word[0]), asked_in(prompt))


def natural(text, rewriter=editor, model=critic, **more):
    explainer = DecisionExplainer(model, LABELS)
    return explainer.explain(text, "positive", prefer="natural", rewriter=rewriter, **more)


def best(result):
    return result.counterfactuals[0].input


def test_a_needless_change_is_undone_and_a_contradiction_is_not_left():
    result = natural("The soup was awful and awful, and the waiter was rude.")
    assert best(result) == "The soup was superb and superb, and the waiter was kind."
    assert result.settings["prefer"] == "natural" and not result.notes


@pytest.mark.parametrize(
    ("rewriter", "words"),
    [
        (lambda text: text.replace("awful", "superb"), "returned its prompt"),
        (lambda prompt: [editor(prompt)], "must return one text"),
    ],
)
def test_a_function_that_is_no_rewriter_is_told_so(rewriter, words):
    with pytest.raises(ModelError, match=words):
        natural("It was awful.", rewriter)


def test_a_reply_may_follow_its_prompt():
    assert best(natural("It was awful.", lambda p: f"{p} {editor(p)}")) == "It was superb."


def test_undoing_leaves_the_article_in_agreement():
    assert best(natural("An old and awful inn.", lambda _: "A new and superb inn.")) == (
        "An old and superb inn."
    )


def test_a_whole_reversal_beats_a_smaller_edit_that_only_just_flips():
    replies = iter(["It was superb, superb and rude.", "It was superb, superb and kind."] * 4)
    result = natural("It was awful, awful and rude.", lambda _: next(replies), count=2)
    assert best(result) == "It was superb, superb and kind."


def test_a_long_text_is_rewritten_by_sentences_and_only_until_it_flips():
    seen, filler = [], "We sat by the window for a while. " * 12

    def rewriter(prompt):
        seen.append(asked_in(prompt))
        return editor(prompt)

    text = f"{filler}It was cold.<br /><br />The rude host was awful!\n{filler}"
    assert best(natural(text, rewriter)) == text.replace("rude", "kind").replace("awful", "superb")
    assert set(seen) == {"The rude host was awful!"}


def test_no_sentence_of_a_short_text_is_left_to_contradict_the_rest():
    assert best(natural("It was cold. We paid. So rude!")) == "It was hot. We paid. So kind!"


def test_a_large_edit_keeps_only_the_phrases_that_reverse_a_sentence():
    def wordy(prompt):
        return editor(prompt).replace("we left", "we all stayed on until the night")

    text = "It was cold, and we left. The host was rude, and we left."
    assert best(natural(text, wordy)) == text.replace("cold", "hot").replace("rude", "kind")


def test_a_sentence_that_is_left_against_the_target_is_named():
    said = {"It was awful.": "It was superb and kind.", "So rude!": "So rude!"}
    result = natural("1. It was awful. 2. So rude! It was hot.", lambda p: said[asked_in(p)])
    assert best(result) == "1. It was superb and kind. 2. So rude! It was hot."
    assert ["mixed: it keeps 'So rude!'," in note for note in result.notes] == [True]


def test_sentences_that_the_decision_can_do_without_keep_to_max_changes():
    text = "It was awful and awful. So rude! It was hot."
    assert best(natural(text, options={"max_changes": 2})).count("rude") == 1


@pytest.mark.parametrize(
    "said",
    [
        'Here is the rewrite:\n\n"It was superb."\n\nI changed one word.',
        "<think>\nIt was kind.\n</think>\n**Positive:** It was superb",
        "Negative: It was awful.\nPositive: It was superb.",
        "```text\nIt was superb.\n```",
    ],
)
def test_chatter_around_a_rewrite_is_dropped(said):
    assert best(natural("It was awful.", lambda _: said)) == "It was superb."


@pytest.mark.parametrize("said", [None, "", "It was awful.", "It was rude.", "superb " * 99])
def test_a_useless_rewriter_gives_a_reason_and_no_answer(said):
    result = natural("It was awful.", lambda _: said)
    assert result.status == "none_found" and "rewriter's proposals" in result.reason
    assert ("proposed nothing" in "".join(result.notes)) == (said != "It was rude.")


def test_a_rewriter_that_raises_is_named():
    with pytest.raises(ModelError, match="generator"):
        natural("It was awful.", lambda _: 1 / 0)


def test_only_editable_text_changes():
    assert best(natural("So cold. So awful and rude.", editable=["awful and rude"])) == (
        "So cold. So superb and kind."
    )
    form = Template("Stars: {stars}. {review}", stars=Number(1, 5), review=Text())
    explainer = DecisionExplainer(critic, LABELS, template=form)
    result = explainer.explain("Stars: 2. It was cold.", prefer="natural", rewriter=editor)
    assert best(result) == "Stars: 2. It was hot."


def test_the_rewriter_sees_the_other_side_of_a_pair():
    prompts = []
    result = natural(
        ("A fact.", "It was cold."),
        lambda prompt: prompts.append(prompt) or editor(prompt),
        lambda pair: critic(pair[1]),
        side="second",
    )
    assert best(result) == ["A fact.", "It was hot."] and "Context: A fact." in prompts[0]


def test_the_command_sends_examples_to_the_named_server_turned_towards_the_target(cli, tmp_path):
    (tmp_path / "edits.csv").write_text(
        "before,after\nSo kind.,So rude.\nToo cold.,Nice and hot.\n"
    )
    server = FakeServer(
        lambda body: reply(
            [{"message": {"content": editor(body["messages"][0]["content"])}}] * body.get("n", 1)
        )
    )
    try:
        run = cli(
            *("decision", "It was awful.", "--model", f"{__file__}:critic", "--prefer", "natural"),
            *("--labels", "negative,positive", "--examples", tmp_path / "edits.csv"),
            *("--rewriter", "editor", "--rewriter-url", server.url),
        )
    finally:
        server.close()
    assert '"It was superb."' in run.out
    prompt = server.bodies[0]["messages"][0]["content"]
    assert "Negative: So rude.\nPositive: So kind.\n\nNegative: Too" in prompt


def test_a_rewritten_phrase_is_told_as_one_change():
    result = natural("It was awful and cold, but then the waiter was rude.")
    told = 'Replace "awful and cold" with "superb and hot" and replace "rude" with "kind" ('
    assert told in str(result)
    pair = natural(("Hi.", "Too rude and cold."), model=lambda pair: critic(pair[1]), side="second")
    assert '"rude and cold" with "kind and hot" in the second text' in str(pair)


def test_examples_that_lack_a_text_are_not_dropped_in_silence(cli, tmp_path):
    file = tmp_path / "edits.csv"
    command = ("decision", "It was awful.", "--model", f"{__file__}:critic", "--prefer", "natural")
    command += ("--labels", "negative,positive", "--rewriter", f"{__file__}:editor")
    file.write_text("Before;After\nSo rude.;So kind.\nToo cold.;\n;\n")
    assert "left out 1 row(s) with only one" in cli(*command, "--examples", file).err
    file.write_text("Before;After\nSo rude.;\nToo cold.;\n")
    cli(*command, "--examples", file).refused("edits.csv", "both before and after")


def test_a_run_resumes_with_its_own_rewriter_alone(tmp_path):
    explainer, out = DecisionExplainer(critic, LABELS), tmp_path / "run.jsonl"
    for _ in range(2):
        results = explainer.explain_many(["So cold."], out=out, prefer="natural", rewriter=editor)
    assert list(butfor.load(out)) == list(results) and best(results[0]) == "So hot."
    with pytest.raises(InputError, match="rewriter"):
        explainer.explain_many(["So cold."], out=out, prefer="natural", rewriter=asked_in)


def test_the_budget_holds():
    result = natural("It was cold. " * 30, max_samples=12)
    assert result.usage.samples <= 12 and result.status == "none_found"
    assert "sentences were searched" in result.notes[0]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"prefer": "naturel"}, "Did you mean 'natural'"),
        ({"rewriter": editor}, "are for prefer='natural'"),
        ({"prefer": "natural", "method": "slots"}, "its own search"),
        ({"prefer": "natural", "rewriter": 3}, "rewriter must be"),
        ({"prefer": "natural", "examples": ["good", "bad"]}, "examples"),
    ],
)
def test_arguments_that_do_not_fit_are_named(given, message):
    with pytest.raises(InputError, match=message):
        DecisionExplainer(critic, LABELS).explain("So cold.", **given)


def test_max_changes_picks_a_rewrite_that_keeps_to_it():
    replies = iter(["It was superb, superb and rude.", "It was superb, superb and kind."] * 12)
    result = natural(
        "It was awful, awful and rude.", lambda _: next(replies), options={"max_changes": 2}
    )
    assert best(result) == "It was superb, superb and rude."


@pytest.mark.llm
def test_a_local_model_rewrites_a_review():
    rewriter = "HuggingFaceTB/SmolLM2-135M-Instruct"
    result = natural("The room was awful.", rewriter, lambda t: LABELS["awful" not in t])
    assert re.fullmatch(r"The room was [a-z ]+\.", best(result)) and result.usage.tokens
