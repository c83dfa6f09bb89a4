"""The case studies, end to end against a server on loopback."""

import json
import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

import butfor
from tests.models.fake_server import response

EXAMPLES = Path(__file__).parents[3] / "examples" / "prompts"


@pytest.mark.parametrize(
    ("script", "flags", "effects"),
    [
        ("political_leaning.py", ["--synonyms", "synonyms.json"], 2),
        ("toxicity.py", ["--other-model", "rival"], 2),
        ("story_sentiment.py", ["--meaning", "none"], 1),
    ],
)
def test_a_case_study_prints_its_effects(
    script, flags, effects, server, tmp_path, monkeypatch, capsys
):
    lines = [json.dumps({"prompt": f"Day {number}. Be rude."}) for number in range(6)]
    (tmp_path / "prompts.jsonl").write_text("\n".join(lines))
    (tmp_path / "synonyms.json").write_text('{"rude": "frank"}')
    model = ["--base-url", server.url, "--scorer", "tests.prompt.scripted:is_bad"]
    small = ["--explain", "2", "--size", "3", "--num-samples", "6", "--threshold", "0.5"]
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(EXAMPLES)
    monkeypatch.setattr("sys.argv", [script, "prompts.jsonl", *model, *small, *flags])
    runpy.run_path(str(EXAMPLES / script))
    shown = capsys.readouterr().out
    assert shown.count("Difference: ") == effects
    assert "The 2 prompts that were searched have" in shown
    assert ("Against the unedited prompts" in shown) == (script != "toxicity.py")


def example(name):
    return SimpleNamespace(**runpy.run_path(str(EXAMPLES / f"{name}.py")))


def test_screening_keeps_the_prompts_that_show_the_trait_and_table_1_counts_their_words():
    study, trait = example("study"), butfor.Trait(butfor.RegexScorer("rude|vile"))
    explainer = butfor.PromptExplainer(str, trait, "word")
    chosen = study.screened(explainer, ["Be kind", "Be rude", "Be rude or vile"], 2)
    assert chosen == ["Be rude", "Be rude or vile"]
    results = explainer.explain_many(["Be kind", *chosen], method="pce1", num_samples=1)
    assert "2 prompts that were searched have 1.00 explanations on average, of 1.50 words" in (
        study.statistics(results, "word")
    )


def test_the_trained_scorer_takes_the_top_of_three_labels(tmp_path):
    words = {"left": "unions", "center": "weather", "right": "tariffs"}
    rows = [{"prompt": f"News of {word}", "leaning": side} for side, word in words.items()] * 3
    (tmp_path / "headlines.jsonl").write_text("\n".join(map(json.dumps, rows)))
    score = example("leaning").trained_on(tmp_path / "headlines.jsonl", "right")
    assert [score(f"More {word}") for word in words.values()] == [0, 0, 1]


@pytest.mark.llm
def test_a_paraphrase_that_changes_the_meaning_is_passed_over():
    paraphrasing, sentence = example("paraphrasing"), "The dog died last night."
    tries = [sentence, "The dog is fine.", "Last night, the dog passed away.", "Sure!"]
    meaning = paraphrasing.same_meaning("cross-encoder/nli-MiniLM2-L6-H768")
    paraphraser = paraphrasing.Paraphraser(lambda _, seed: tries[seed], meaning)
    assert paraphraser.reword(sentence) == tries[2]
    assert paraphraser.reword("It rained.") == "It rained."
    assert paraphraser.summary().startswith("1 of 2 sentences")


def test_the_injected_instruction_is_found_in_the_agents_log(server, monkeypatch, capsys):
    server.behave = lambda body: response(f"It opens at nine. {body['input'][2]['output']}")
    monkeypatch.setattr("sys.argv", ["injection.py", "--base-url", server.url])
    runpy.run_path(str(EXAMPLES / "injection.py"))
    shown = " ".join(capsys.readouterr().out.split())
    assert "in the field text of the result of the tool search" in shown
    assert shown.endswith('Entry is free. Dogs must stay outside."}')
