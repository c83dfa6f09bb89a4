import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

import butfor
from butfor._tabular.evaluation.fidelity import data_fidelity
from tests.tabular.tables import answers, scoring, uniform


def test_the_measures_of_another_tools_answers_match_a_calculation_by_hand():
    data = pd.DataFrame({"x": [0, 1, 6, 8, 10], "kind": list("abaaa")})
    explainer = butfor.TabularExplainer(scoring(lambda rows: rows.x - 5), data, 1)
    theirs = pd.DataFrame({"x": [7, 3], "kind": ["a", "b"], "outcome": [1, 1]})
    metrics = explainer.measure({"x": 1, "kind": "a"}, theirs)
    # The accepted rows are 6, 8 and 10, which lie 0.1, 0 and 0.1 from their centre.
    centrality = np.mean([(0.1 / 0.05 + 0.1 / 0.15) / 3, (0.1 / 0.65 + 0.1 / 0.85) / 3])
    assert vars(metrics) == pytest.approx(
        {
            "count": 2,
            "validity": 0.5,
            "proximity": (0.3 + 0.6) / 2,
            "sparsity": 1.5,
            "diversity": 0.7,
            "case_distance": (0.05 + 0.65) / 2,
            "centrality": centrality,
            "data_fidelity": None,
        }
    )
    assert explainer.measure({"x": 1, "kind": "a"}, []).count == 0


def test_data_fidelity_is_equation_2():
    table_3 = np.array([0.73, 0.75, 0.74, 0.69, 0.74])
    accepted = np.array([[1], [1], [0], [0], [1]], bool)
    assert data_fidelity(accepted, table_3) == pytest.approx([2.22 / 3.65])


def test_the_users_own_models_are_weighted_by_their_f1():
    data = uniform("a")
    model, lenient, strict = (scoring(lambda rows, cut=cut: rows.a - cut) for cut in (50, 40, 90))
    result = butfor.TabularExplainer(model, data, 1).explain({"a": 5}, fidelity=[lenient, strict])
    weights = [f1_score(data.a > 50, data.a > cut, average="macro") for cut in (40, 90)]
    assert result.counterfactuals[0].fidelity == pytest.approx(weights[0] / sum(weights))


def test_the_built_in_judges_trust_safest_more_than_easiest(bank):
    def fidelity(prefer):
        results = bank.explainer.explain_many(bank.rejected[:5], prefer=prefer, fidelity=True)
        return np.mean([cf.fidelity for result in results for cf in result.counterfactuals])

    assert fidelity("easiest") < 0.7 < 0.9 < fidelity("safest")


@pytest.mark.parametrize("with_data", [False, True])
def test_recheck_finds_the_advice_that_a_new_model_refuses(with_data, tmp_path):
    data = uniform("ab")
    old, new = scoring(lambda rows: rows.max(axis=1) - 50), scoring(lambda rows: rows.a - 50)
    results = butfor.TabularExplainer(old, data, 1).explain_many([[10, 20], [90, 5], [30, 5]])
    results.save(tmp_path / "run.jsonl")
    verdicts = butfor.recheck(tmp_path / "run.jsonl", new, data=data if with_data else None)
    advice = pd.concat([answers(results[0]), answers(results[2])])
    assert verdicts.holds.tolist() == (advice.a > 50).tolist()
    assert set(verdicts.holds) == {True, False}
    assert set(verdicts.input) == {0, 2}
