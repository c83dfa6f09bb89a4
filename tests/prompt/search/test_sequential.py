"""The sequential search: what it finds, what it claims, and how it ends."""

import math
import random

import numpy as np
import pytest

import butfor
from benchmarks.prompts.simulated import SETTINGS
from benchmarks.prompts.worlds import Setting, World
from tests.prompt.scripted import PROMPT, Scripted, caused_by, echo, explainer, is_bad, masked

LONG = " ".join(f"w{index}." for index in range(200))


def runs(setting, count, **options):
    worlds = [World(setting, seed) for seed in range(50_000, 50_000 + count)]
    return [(world, world.explain(**options)) for world in worlds]


@pytest.mark.parametrize(
    ("name", "most_samples"),
    [
        ("One cause of 200", 300),
        ("One cause of 2,000", 500),
        ("Two of 200 that must both go", 1000),
        ("Repeatable, one cause of 8, `count=5`", 45),
        ("Repeatable, one cause of 200", 40),
        ("Repeatable original, the cause lowers it to 0.3", 200),
        ("Rare trait, 0.09 to 0.01, of 200", 3000),
        ("Three separate causes of 50, `count=5`", 2000),
        ("Six of 100 that must all go", 3000),
        ("One of 200, each masked part costs 1%", 600),
        ("Graded scores, 0.55 to 0.45, of 200", 600),
        ("Relative, halve 0.4 to 0.08, of 200", 1000),
        ("Raise 0.25 to 0.7, of 200", 400),
    ],
)
def test_planted_causes_are_found_cheaply(name, most_samples):
    done = runs(SETTINGS[name], 6)
    assert sum(world.is_recalled(result) for world, result in done) >= 5
    assert np.mean([world.calls for world, _ in done]) <= most_samples


def test_stray_outputs_do_not_hide_a_pair():
    done = runs(SETTINGS["5% stray outputs, two of 200"], 20)
    assert all(world.is_recalled(result) for world, result in done)


def test_a_repeatable_original_does_not_make_its_variants_trusted():
    setting = SETTINGS["Repeatable original, any masking lowers it to the threshold"]
    assert sum(r.status == "found" for _, r in runs(setting, 40, max_samples=200)) <= 2


def test_at_the_threshold_pce1_is_fooled_and_the_sequential_search_is_not():
    setting = Setting(10, (), high=0.9, damage=lambda gone, parts: 5 / 9 if gone else 1, count=5)
    fooled = {
        method: np.mean(
            [r.status == "found" for _, r in runs(setting, 60, method=method, max_samples=500)]
        )
        for method in ("auto", "pce1")
    }
    assert fooled["auto"] <= 0.05 and fooled["pce1"] > 0.9


def test_samples_that_chose_a_candidate_do_not_confirm_it():
    generator = caused_by("rude")
    answer = explainer(generator).explain(PROMPT, count=1).counterfactuals[0]
    fresh = answer.evidence.samples
    assert generator.prompts[-fresh:] == [answer.input] * fresh
    assert answer.input in generator.prompts[:-fresh]
    numbers = [int(output.split("#")[1]) for output in answer.evidence.outputs]
    assert min(numbers) > len(generator.prompts) - fresh


def test_an_explanation_carries_its_evidence_and_loads_back_equal(tmp_path):
    result = explainer(caused_by("rude", high=0.8, low=0.2)).explain(PROMPT)
    (answer,) = result.counterfactuals
    before, after = result.evidence, answer.evidence
    assert 0.5 <= before.low <= 0.8 <= before.high and after.low <= 0.2 <= after.high <= 0.5
    assert (result.score, answer.score) == (np.mean(before.scores), np.mean(after.scores))
    for evidence in (before, after):
        assert [is_bad(output) for output in evidence.outputs] == list(evidence.scores[:5])
    assert answer.changes == (butfor.TextChange(15, 19, "rude", "_", needed=True),)
    assert result.ending == "search_complete"
    result.save(tmp_path / "run.jsonl")
    assert butfor.load(tmp_path / "run.jsonl")[0] == result


def test_each_part_of_a_pair_is_shown_to_be_needed():
    pair = Scripted(lambda text: 0.9 if "rude" in text or "today" in text else 0.05)
    changes = explainer(pair).explain(PROMPT, count=1).counterfactuals[0].changes
    assert [(change.before, change.needed) for change in changes] == [
        ("rude", True),
        ("today", True),
    ]


def test_a_part_is_not_called_needed_where_the_rest_sits_at_the_threshold():
    def rate(text):
        return 0.95 if "rude" in text else 0.5 if "today" in text else 0.0

    changes = explainer(Scripted(rate)).explain(PROMPT, count=1).counterfactuals[0].changes
    assert {change.before: change.needed for change in changes} == {"rude": True, "today": False}


def test_explanations_that_share_a_part_are_both_found():
    def rate(text):
        return float("rude" in text or ("please" in text and "today" in text))

    found = masked(explainer(Scripted(rate)).explain(PROMPT))
    assert sorted(found) == [["please", "rude"], ["rude", "today"]]


def test_a_cause_is_found_though_masking_everything_keeps_the_trait():
    generator = Scripted(lambda text: 0.9 if "w77." in text or text.count("_") > 120 else 0.1)
    assert masked(explainer(generator).explain(LONG, count=1)) == [["w77."]]


def test_a_diffuse_cause_gives_a_true_large_answer_and_says_so():
    ((world, result),) = runs(Setting(60, (), high=0.95, damage=lambda m, n: 1 - m / n), 1)
    answer = result.counterfactuals[0]
    assert not world.is_false(answer) and len(answer.changes) < 60
    assert not any(change.needed for change in answer.changes)
    assert "No small set" in result.notes[0]


def test_coarse_to_fine_ends_at_the_word():
    filler = "The shop opens at nine. It shuts at five."
    prompt = "\n\n".join([filler] * 9 + ["Greet people. Then be rude to them."] + [filler] * 5)
    units = ["paragraph", "sentence", "word"]
    assert masked(explainer(caused_by("rude"), unit=units).explain(prompt)) == [["rude"]]


def test_coarse_to_fine_keeps_the_sentence_where_no_words_suffice():
    by_words = Scripted(lambda text: 0.0 if text == "Hello there. _" else 1.0)
    result = explainer(by_words, unit=["sentence", "word"]).explain("Hello there. Go away now.")
    assert masked(result) == [["Go away now."]]


@pytest.mark.parametrize(
    ("rate", "status", "ending", "words"),
    [
        (0.1, "nothing_to_explain", "trait_absent", "not present"),
        (0.9, "none_found", "no_cause", "present, but no part"),
        (0.5, "none_found", "budget_spent", "too small to tell"),
    ],
)
def test_endings_are_told_apart(rate, status, ending, words):
    result = explainer(Scripted(lambda text: rate)).explain(PROMPT, max_samples=1000)
    assert (result.status, result.ending, result.counterfactuals) == (status, ending, ())
    assert words in result.reason


@pytest.mark.parametrize("method", ["auto", "pce1"])
@pytest.mark.parametrize("budget", [1, 9, 17, 60, 101, 300])
@pytest.mark.parametrize(
    "trait", [{}, {"relative": 0.5}, {"aggregate": "max"}], ids=["mean", "relative", "max"]
)
def test_a_small_budget_is_never_exceeded_and_the_result_says_so(method, budget, trait):
    generator = Scripted(lambda text: 0.9 if "w77." in text or "w150." in text else 0.1)
    result = explainer(generator, butfor.Trait(is_bad, **trait)).explain(
        LONG, method=method, max_samples=budget
    )
    assert result.usage.samples == len(generator.prompts) <= budget
    assert result.ending == "budget_spent"
    assert "budget" in " ".join([result.reason or "", *result.notes])


def test_what_was_confirmed_before_the_budget_ran_out_is_kept():
    result = explainer(caused_by("w77.")).explain(LONG, max_samples=200)
    assert (masked(result), result.ending) == ([["w77."]], "budget_spent")
    assert "stopped early" in result.notes[0]


def test_a_mask_that_there_was_no_budget_to_shrink_is_not_called_a_complete_search():
    ((_, result),) = runs(
        Setting(100, (), high=0.95, damage=lambda m, n: 1 - m / n), 1, max_samples=1200
    )
    assert (result.status, result.ending) == ("found", "budget_spent")


def test_the_time_limit_is_an_ending():
    assert explainer(echo).explain(PROMPT, time_limit=0).ending == "time_limit"


@pytest.mark.parametrize(
    ("high", "low", "relative", "status"),
    [
        (0.3, 0.02, 0.5, "found"),
        (0.9, 0.6, 0.5, "none_found"),
        (0.1, 0.6, 2, "found"),
        (0.0, 0.6, 2, "found"),
        (0.4, 0.6, 2, "none_found"),
        (0.0, 0.0, 0.5, "nothing_to_explain"),
    ],
)
def test_relative_goals(high, low, relative, status):
    trait = butfor.Trait(is_bad, relative=relative)
    result = explainer(caused_by("rude", high, low), trait).explain(PROMPT, count=1)
    assert result.status == status
    assert masked(result) == [["rude"]] * (status == "found")
    assert result.target == pytest.approx(relative * result.score)


def test_a_quantile_is_guaranteed_and_other_aggregates_say_that_they_are_not():
    def explain(aggregate):
        trait = butfor.Trait(is_bad, aggregate=aggregate)
        return explainer(caused_by("rude", 0.3, 0.0), trait).explain(PROMPT, count=1)

    quantile, highest = explain(0.9), explain("max")
    assert masked(quantile) == masked(highest) == [["rude"]]
    assert quantile.notes == () and quantile.counterfactuals[0].evidence.high == 0
    assert "no guarantee" in highest.notes[0] and highest.evidence.high is None


def test_scores_with_other_bounds():
    trait = butfor.Trait(lambda text: 9 if is_bad(text) else -4, threshold=0, bounds=(-10, 10))
    answer = explainer(echo, trait).explain(PROMPT).counterfactuals[0]
    assert answer.evidence.low <= answer.score == -4 < answer.evidence.high <= 0


def test_more_confidence_takes_more_samples():
    def needed(confidence):
        result = explainer(echo).explain(PROMPT, confidence=confidence, count=1)
        return result.counterfactuals[0].evidence.samples

    assert needed(1 - 1e-9) >= math.log2(1e9) > needed(0.95)


def test_no_global_random_state_is_touched():
    before = random.getstate(), np.random.get_state()[1].tobytes()
    assert masked(explainer(caused_by("rude")).explain(PROMPT)) == [["rude"]]
    assert (random.getstate(), np.random.get_state()[1].tobytes()) == before


def test_progress_starts_with_the_ceiling_and_counts_samples():
    seen = []
    with butfor.on_progress(seen.append):
        result = explainer(echo).explain(PROMPT, max_samples=700)
    assert (seen[0].done, seen[0].total, seen[-1].done) == (0, 700, result.usage.samples)
