"""SmolLM2-135M, with each flip confirmed by plain transformers calls."""

import json
import re

import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import butfor
from benchmarks.decisions.reviews import LABELS, PROMPT
from butfor._decision.bertscore import BertScore
from tests.decision.tiny import greedy

pytestmark = pytest.mark.llm
NAME = "HuggingFaceTB/SmolLM2-135M"
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


@pytest.fixture(scope="module")
def smol():
    model = AutoModelForCausalLM.from_pretrained(NAME, dtype=torch.float32)
    return model, AutoTokenizer.from_pretrained(NAME)


def test_the_command_flips_a_review_with_drivex_by_a_readable_edit(cli, smol, tmp_path):
    text, out = "This blender crushes ice in seconds.", tmp_path / "run.jsonl"
    run = cli(
        *("decision", text, "--model", NAME, "--labels", ",".join(LABELS), "--prompt", PROMPT),
        *(
            "--target",
            "negative",
            "--method",
            "drivex",
            "--option",
            "steps=10",
            "--out",
            out,
            "--json",
        ),
    )
    (result,) = butfor.load(out)
    answer = result.counterfactuals[0]
    assert json.loads(run.out)["counterfactuals"][0]["input"] == answer.input
    assert greedy(*smol, PROMPT.format(input=text)) == " positive"
    assert greedy(*smol, PROMPT.format(input=answer.input)) == " negative"
    assert len(answer.changes) <= 2
    assert re.fullmatch(r"[A-Z][a-z]*( [a-z]+){5}\.", answer.input)


def test_auto_changes_one_word(smol):
    explainer = butfor.DecisionExplainer(smol[0], LABELS, PROMPT)
    answer = explainer.explain("A tedious book full of clumsy dialogue.").counterfactuals[0]
    assert [change.before for change in answer.changes] == ["tedious"]
    assert greedy(*smol, PROMPT.format(input=answer.input)) == " positive"


def test_bertscore_falls_with_the_size_of_an_edit():
    scorer, text = BertScore(ENCODER), "The soup was cold and the bread was stale."
    edits = [text, text.replace("cold", "hot"), "Interest rates rose again."]
    same, near, far = (scorer.score(text, edit) for edit in edits)
    assert same == pytest.approx(1) and same > near > far
    assert scorer.score(text * 100, text * 100) == pytest.approx(1)
    explainer = butfor.DecisionExplainer(lambda t: "ab"["hot" in t], ["a", "b"])
    results = [explainer.explain(text)]
    lenient, strict = (
        butfor.DecisionMetrics.of(results, encoder=ENCODER, baseline=far, threshold=threshold)
        for threshold in (0.1, 0.999)
    )
    assert lenient.bertscore == pytest.approx((near - far) / (1 - far))
    assert (lenient.aggregate, strict.aggregate, strict.flip_rate) == (1, 0, 1)
    results.append(butfor.Result("decision", "none_found", text, target="b"))
    mixed = butfor.DecisionMetrics.of(results, encoder=ENCODER, threshold=0.1)
    assert (mixed.bertscore, mixed.bertscore_filter) == (pytest.approx(near), 0.5)
