"""Each real explainer through the batch runner."""

import json
import zlib

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier

import butfor

DATA = pd.DataFrame(np.random.default_rng(0).integers(0, 100, (300, 3)), columns=["a", "b", "c"])
LABELS = np.where(DATA.a + DATA.b > 120, "yes", "no")


def tables(variant=0):
    model = RandomForestClassifier(10, random_state=variant).fit(DATA, LABELS)
    explainer = butfor.TabularExplainer(model, DATA, target="yes", labels=LABELS)
    rows = DATA.head(11).to_dict("records")
    return explainer, [*rows[:5], {"a": "many", "b": 1, "c": 1}, *rows[5:]], {}


def prompts(variant=0):
    cause = ["rude", "curt"][variant]
    explainer = butfor.PromptExplainer(
        lambda prompt: f"{'bad' * (cause in prompt)} {zlib.crc32(prompt.encode())}",
        butfor.Trait(lambda output: float("bad" in output)),
    )
    texts = [f"Give {number} rude and curt replies" for number in range(11)]
    return explainer, [*texts[:5], "", *texts[5:]], {"count": 1}


def decisions(variant=0):
    least = 50 + variant

    def decide(text):
        return {"yes": float(int(text[7:]) >= least), "no": float(int(text[7:]) < least)}

    form = butfor.Template("Income {income}", income=butfor.Number(0, 100))
    texts = [f"Income {number}" for number in range(11)]
    explainer = butfor.DecisionExplainer(decide, labels=["yes", "no"], template=form)
    return explainer, [*texts[:5], "Debt 4", *texts[5:]], {"target": "yes"}


@pytest.mark.parametrize("make", [tables, prompts, decisions])
def test_answers_are_the_same_alone_resumed_and_on_workers(make, tmp_path):
    explainer, inputs, options = make()
    out = tmp_path / "run.jsonl"
    explainer.explain_many(inputs[:3], out=out, **options)
    results = make()[0].explain_many(iter(inputs), out=out, workers=2, **options)
    assert [n for n, result in enumerate(results) if result.status == "failed"] == [5]
    assert results[6:] == [explainer.explain(item, **options) for item in inputs[6:]]
    assert results == explainer.explain_many(inputs[::-1], **options)[::-1]
    assert results.summary().statuses["found"] >= 5
    with pytest.raises(butfor.InputError, match="in its model"):
        make(1)[0].explain_many(inputs, out=out, **options)


def test_a_command_resumes_and_tells_failures_by_its_exit_status(cli, tmp_path):
    DATA.assign(label=LABELS).to_csv(tmp_path / "data.csv", index=False)
    (tmp_path / "rows.csv").write_text("a,b,c\n1,2,3\n4,many,6\n7,8,9\n")
    command = ["tabular", tmp_path / "rows.csv", "--data", tmp_path / "data.csv", "--json"]
    command += ["--label", "label", "--target", "yes", "--out", tmp_path / "run.jsonl"]
    first, second = cli(*command), cli(*command)
    assert (first.status, second.status) == (1, 1)
    assert second.out == first.out
    statuses = [json.loads(line)["status"] for line in first.out.splitlines()]
    assert statuses == ["found", "failed", "found"]
    cli(*command, "--count", "2").refused("count 5", "2")
