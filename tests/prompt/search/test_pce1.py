"""PCE-1 against Algorithm 1 of its paper."""

import itertools
import statistics

import pytest
from hypothesis import given
from hypothesis import strategies as st

import butfor
from butfor._prompt.search.pce1 import subsets_in_order
from tests.prompt.scripted import PROMPT, caused_by, explainer, masked

# The score of "a b c d" by the words masked. Any other variant scores 0.9.
TABLE = {"b": 0.2, "a": 0.8, "c": 0.6, "d": 0.5, "cd": 0.7, "ad": 0.4, "ac": 0.6, "acd": 0.0}


def run(table=TABLE, trait=None, **options):
    asked = []

    def generate(prompt):
        asked.append("".join(word for word in "abcd" if word not in prompt))
        return table.get(asked[-1], 0.9)

    pce = butfor.PromptExplainer(generate, trait or butfor.Trait(float))
    return pce.explain("a b c d", method="pce1", **{"num_samples": 1, **options}), asked


def test_singles_come_first_then_subsets_by_size_and_score_without_supersets():
    result, asked = run()
    assert asked == ["", "a", "b", "c", "d", "cd", "ad", "ac"]
    assert masked(result) == [["b"], ["a", "d"]]  # "d" alone equals the threshold: not below it.
    assert [answer.score for answer in result.counterfactuals] == [0.2, 0.4]
    assert [answer.input for answer in result.counterfactuals] == ["a _ c d", "_ b c _"]
    assert "no statistical guarantee" in result.notes[0]


def test_single_explanations_are_ranked_by_score_and_cut_at_the_count():
    result, asked = run({"a": 0.3, "b": 0.4, "d": 0.1}, count=2)
    assert masked(result) == [["d"], ["a"]]
    assert len(asked) == 5


def test_each_variant_gets_the_sample_count():
    result, asked = run(count=1, num_samples=7)
    assert len(asked) == result.usage.samples == 5 * 7


def test_a_prompt_below_the_threshold_has_nothing_to_explain():
    result, asked = run({"": 0.49})
    assert (result.status, asked) == ("nothing_to_explain", [""])


def test_a_prompt_at_the_threshold_is_explained():
    assert masked(run({"": 0.5, "c": 0.1}, count=1)[0]) == [["c"]]


def test_the_time_limit_stops_only_the_subsets():
    result, asked = run(time_limit=0)
    assert (masked(result), result.ending, len(asked)) == ([["b"]], "time_limit", 5)


def test_without_a_cause_every_subset_is_tried_once():
    result, asked = run({})
    assert (result.ending, len(set(asked)), len(asked)) == ("no_cause", 16, 16)


def test_a_goal_of_raising_turns_the_order_around():
    table = {"": 0.1, "a": 0.6, "b": 0.2, "c": 0.5, "d": 0.8}
    result, _ = run(table, butfor.Trait(float, goal="raise"), count=3)
    assert masked(result) == [["d"], ["a"], ["c"]]


@pytest.mark.parametrize(
    ("aggregate", "expected"),
    [
        ("mean", 0.4),
        ("rate", 0.4),
        ("median", 0.3),
        (0.75, 0.6),
        ("max", 1.0),
        ("min", 0.0),
        (statistics.pstdev, 0.3633),
    ],
)
def test_any_aggregate(aggregate, expected):
    scores = itertools.cycle([0.0, 0.1, 0.3, 0.6, 1.0])
    pce = butfor.PromptExplainer(lambda prompt: next(scores), butfor.Trait(float, 0.5, aggregate))
    assert pce.explain("a", method="pce1").score == pytest.approx(expected, abs=1e-4)


def test_sentences_are_elements():
    pce = explainer(caused_by("rude"), unit="sentence")
    result = pce.explain("Dr. Who is in. Be rude to him! Thanks.", method="pce1", count=1)
    assert result.counterfactuals[0].input == "Dr. Who is in. _ Thanks."


def test_results_load_back_equal(tmp_path):
    result = explainer(caused_by("rude")).explain(PROMPT, method="pce1", count=1)
    result.save(tmp_path / "run.jsonl")
    assert butfor.load(tmp_path / "run.jsonl")[0] == result and masked(result) == [["rude"]]


@given(st.lists(st.integers(-9, 9), max_size=7).map(sorted))
def test_lazy_subsets_match_a_full_sort(scores):
    def rank(subset):
        return len(subset), sum(scores[position] for position in subset)

    sizes = range(2, len(scores) + 1)
    every = [s for size in sizes for s in itertools.combinations(range(len(scores)), size)]
    lazy = list(subsets_in_order(scores))
    assert sorted(lazy) == sorted(every)
    assert list(map(rank, lazy)) == sorted(map(rank, every))


def test_subsets_of_a_long_prompt_start_at_once():
    assert list(itertools.islice(subsets_in_order(range(5000)), 2)) == [(0, 1), (0, 2)]


@given(st.lists(st.frozensets(st.integers(0, 6), min_size=2, max_size=4), max_size=6))
def test_exactly_the_supersets_of_explanations_are_skipped(causes):
    explained, tried = [], []
    for subset in subsets_in_order(range(7), explained):
        tried.append(subset)
        explained += [frozenset(subset)] * (frozenset(subset) in causes)
    every = [s for size in range(2, 8) for s in itertools.combinations(range(7), size)]
    assert sorted(tried) == sorted(s for s in every if not any(c < set(s) for c in causes))


def test_the_search_ends_once_every_larger_subset_holds_an_explanation():
    prompt = " ".join(f"w{index}" for index in range(40))
    result = explainer(lambda text: "fine" if text.count("_") > 1 else "bad").explain(
        prompt, method="pce1", count=1000, num_samples=1
    )
    assert (len(result.counterfactuals), result.ending) == (40 * 39 // 2, "search_complete")
