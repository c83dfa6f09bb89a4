import copy
from itertools import permutations

import cloudpickle
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

import butfor
from tests.tabular.tables import METHODS, PREFERENCES, answers, changed, pipeline, scoring, uniform


@pytest.fixture(scope="module", params=["trees", "function"])
def explainer(request, bank):
    if request.param == "trees":
        return bank.explainer
    model = pipeline(LogisticRegression(), StandardScaler()).fit(bank.data, bank.labels)
    return butfor.TabularExplainer(model.predict_proba, bank.data, "good", labels=bank.labels)


@pytest.fixture(scope="module")
def results(bank):
    return {name: bank.explainer.explain_many(bank.rejected, prefer=name) for name in PREFERENCES}


def all_answers(results):
    return pd.concat(map(answers, results))


def test_no_balanced_answer_is_another_plus_a_change(bank, results):
    assert (bank.model.predict(all_answers(results["balanced"])) == "good").all()
    sets = [list(map(changed, result.counterfactuals)) for result in results["balanced"]]
    assert not any(one < other for each in sets for one in each for other in each)
    assert np.median(list(map(len, sets))) >= 2


def test_no_balanced_answer_is_another_taken_further(results):
    def is_within(one, other):
        return all(
            a.after == b.after
            if isinstance(a.after, str)
            else 0 < (a.after - a.before) / (b.after - b.before) <= 1
            for a, b in zip(one.changes, other.changes, strict=True)
        )

    pairs = [pair for r in results["balanced"] for pair in permutations(r.counterfactuals, 2)]
    assert pairs
    assert not [pair for pair in pairs if changed(pair[0]) == changed(pair[1]) and is_within(*pair)]


@pytest.mark.parametrize("prefer", PREFERENCES[1:])
def test_five_valid_answers_change_five_different_sets(bank, results, prefer):
    assert (bank.model.predict(all_answers(results[prefer])) == "good").all()
    assert {len(set(map(changed, result.counterfactuals))) for result in results[prefer]} == {5}


@pytest.mark.parametrize("prefer", ["few_changes", "easiest", "balanced"])
def test_no_change_can_be_dropped(bank, results, prefer):
    rows, scores = zip(
        *(
            (counterfactual.input | {change.feature: change.before}, counterfactual.score)
            for result in results[prefer]
            for counterfactual in result.counterfactuals
            for change in counterfactual.changes
        ),
        strict=True,
    )
    without = bank.model.predict_proba(pd.DataFrame(rows))[:, 1]
    assert (without < scores if prefer == "balanced" else without <= 0.5).all()


def test_each_preference_is_best_at_what_it_says(bank, results):
    lines = {}
    for name, found in results.items():
        pooled = bank.explainer.measure(bank.rejected[:1], all_answers(found))
        every = [answer for result in found for answer in result.counterfactuals]
        lines[name] = {
            "few_changes": np.mean([len(answer.changes) for answer in every]),
            "easiest": np.mean([answer.distance for answer in every]),
            "safest": -np.mean([answer.score for answer in every]),
            "similar_cases": pooled.case_distance,
            "typical": -pooled.centrality,
        }
    winners = pd.DataFrame(lines).idxmin(axis=1)
    assert winners.tolist() == winners.index.tolist()


def test_balanced_survives_retraining_where_easiest_does_not(bank, results):
    samples = [np.random.default_rng(seed).integers(600, size=600) for seed in range(3)]
    models = [clone(bank.model).fit(bank.data.iloc[s], bank.labels.iloc[s]) for s in samples]
    survival = {
        name: np.mean([model.predict(all_answers(results[name])) == "good" for model in models])
        for name in ("easiest", "balanced", "safest")
    }
    assert survival["easiest"] < 0.7 < 0.85 < survival["balanced"] <= survival["safest"]


def test_similar_cases_names_the_nearest_real_success(bank):
    data = bank.data.set_axis([f"case-{number}" for number in range(600)])
    explainer = butfor.TabularExplainer(bank.model, data, "good", labels=bank.labels)
    successes = data[(bank.labels == "good").to_numpy() & (bank.model.predict(data) == "good")]
    numbers, others = ["income", "amount", "age", "debt"], ["housing", "job", "insured"]
    for counterfactual in explainer.explain(bank.rejected[:1], prefer="d").counterfactuals:
        row, case = pd.Series(counterfactual.input), counterfactual.similar_case
        apart = (successes[numbers] - row[numbers]).abs() / np.ptp(data[numbers], axis=0)
        gower = (apart.sum(axis=1) + (successes[others] != row[others]).sum(axis=1)).astype(
            float
        ) / 7
        assert (case.index, case.distance) == (gower.idxmin(), pytest.approx(gower.min()))
        assert case.row == data.loc[case.index].to_dict()


def test_typical_follows_real_central_rows_where_the_centre_resembles_nobody():
    data = uniform([f"x{number}" for number in range(12)], rows=300)
    explainer = butfor.TabularExplainer(scoring(lambda rows: (rows.x0 - 30) / 10), data, 1)
    row = dict.fromkeys(data, 5.0)
    answers = explainer.explain(row, prefer="typical", count=5).counterfactuals
    measures = [explainer.measure(row, [answer.input]) for answer in answers]
    assert measures[0].centrality == pytest.approx(1, abs=0.05)  # The centre itself
    assert measures[0].case_distance > 0.1
    assert any(each.case_distance < 0.02 and each.centrality > 1 for each in measures[1:])


def test_values_are_rounded_as_people_state_them(results):
    for result in results["balanced"]:
        for change in (c for answer in result.counterfactuals for c in answer.changes):
            if change.feature in ("income", "amount", "debt"):
                # The change has three significant digits at most.
                place = int(np.floor(np.log10(abs(change.after - change.before)))) - 2
                assert change.after == round(change.after, -place)
            assert type(change.after) is type(change.before)


def test_a_wide_table_is_explained_by_the_features_that_matter():
    data = uniform([f"x{number}" for number in range(200)], rows=300)
    model = scoring(lambda rows: (rows.x7 + rows.x70 + rows.x170 - 240) / 10)
    result = butfor.TabularExplainer(model, data, 1).explain(dict.fromkeys(data, 20.0), count=1)
    assert changed(result.counterfactuals[0]) == {"x7", "x70", "x170"}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("prefer", PREFERENCES)
def test_an_answer_does_not_depend_on_its_batch(bank, explainer, prefer, method):
    def inputs(results):
        return [[answer.input for answer in result.counterfactuals] for result in results]

    rows, options = bank.rejected[:4], {"prefer": prefer, "method": method}
    together = inputs(explainer.explain_many(rows, **options))
    assert inputs(explainer.explain_many(rows[:0:-1], **options)) == together[:0:-1]
    assert inputs([explainer.explain(rows.iloc[0], **options)]) == together[:1]


def test_the_explainer_survives_cloudpickle(bank, explainer):
    expected = explainer.explain_many(bank.rejected[:2], prefer="safest")
    copied = cloudpickle.loads(cloudpickle.dumps(explainer))
    assert copied.explain_many(bank.rejected[:2], prefer="safest") == expected


def test_results_save_resume_and_load_equal(bank, results, tmp_path):
    path, options = tmp_path / "run.jsonl", {"prefer": "similar_cases"}
    bank.explainer.explain_many(bank.rejected[:5], out=path, **options)
    bank.explainer.explain_many(bank.rejected, out=path, **options)
    assert butfor.load(path) == results["similar_cases"]
    other = butfor.TabularExplainer(bank.model, bank.data[1:], "good", labels=bank.labels[1:])
    with pytest.raises(butfor.InputError, match="data"):
        other.explain_many(bank.rejected, out=path, **options)


def test_the_callers_objects_and_random_state_stay_as_they_were(bank):
    def meddling(rows):
        chances = bank.model.predict_proba(rows)
        rows["income"] = 0
        return chances

    data, row = bank.data.copy(), bank.rejected.iloc[0].to_dict()
    kept, state = copy.deepcopy(row), np.random.get_state()[1].copy()
    result = butfor.TabularExplainer(meddling, data, 1).explain(row, prefer="safest")
    assert data.equals(bank.data)
    assert row == kept == result.original
    assert (np.random.get_state()[1] == state).all()


def test_an_accepted_row_has_nothing_to_explain(bank):
    result = bank.explainer.explain(bank.data[bank.model.predict(bank.data) == "good"][:1])
    assert (result.status, result.counterfactuals) == ("nothing_to_explain", ())


@pytest.mark.parametrize(
    ("options", "words"),
    [({"prefer": "easy"}, "'easiest'"), ({"method": "t-col"}, "'tcol'"), ({"count": 0}, "count")],
)
def test_bad_options_are_refused(bank, options, words):
    with pytest.raises(butfor.InputError, match=words):
        bank.explainer.explain_many(bank.rejected, **options)


def test_two_plain_ways_are_offered_in_place_of_one_slightly_cheaper_mix():
    # Each column's first steps gain most, so a little of both is cheaper than either alone.
    data = pd.DataFrame(np.random.default_rng(0).integers(0, 1000, (2000, 2)), columns=["a", "b"])

    def model(rows):
        chance = 1 / (1 + np.exp(-(rows.a**0.85 + rows.b**0.85 - 220) / 5))
        return np.column_stack([1 - chance, chance])

    explainer, row = butfor.TabularExplainer(model, data, 1), {"a": 0, "b": 0}
    least = explainer.explain(row, prefer="easiest", effort="percentile").counterfactuals[0]
    assert changed(least) == {"a", "b"}
    assert sorted(map(sorted, map(changed, explainer.explain(row).counterfactuals))) == [
        ["a"],
        ["b"],
    ]
