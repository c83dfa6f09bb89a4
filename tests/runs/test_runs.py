"""Runs that are built without the command line, as a server builds them."""

from butfor._runs.descriptions.shared import BatchOptions
from butfor._runs.descriptions.tabular import DataOptions, OutcomeOptions, RuleOptions, TabularRun
from butfor._runs.tabular import prepare_tabular


def test_a_prepared_run_prints_nothing_and_its_explainer_takes_other_rows(tmp_path, capfd):
    lines = [f"{age},{pay},{pay > 50}" for age in (30, 40) for pay in range(20, 90)]
    (tmp_path / "data.csv").write_text("\n".join(["age,pay,loan", *lines]))
    (tmp_path / "rows.csv").write_text("Applicants\nAGE,pay\n30,25\n")
    run = TabularRun(
        rows=tmp_path / "rows.csv",
        reference=DataOptions(data=tmp_path / "data.csv", label="loan"),
        outcome=OutcomeOptions(target="true"),
        constraints=RuleOptions(fixed=["Age"]),
    )
    notices = []
    prepared = prepare_tabular(run, notices.append)
    (from_file,) = prepared.explain(BatchOptions())
    typed_in = prepared.explainer.explain({"age": 40, "pay": 30}, **prepared.options)
    for result in (from_file, typed_in):
        (change,) = result.counterfactuals[0].changes
        assert change.feature == "pay" and change.after > 50
    assert "above the header" in notices[0] and "fitted a random forest" in notices[1]
    assert capfd.readouterr() == ("", "")
