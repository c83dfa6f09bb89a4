"""A stopped run knows its template's rules by a hash of their code, which must stay as released."""

import json
import sys

import pytest

from butfor import DecisionExplainer, Derived, Number, Template, driving

FORMULAS = Template(
    "{n} {half}", n=Number(0, 9), half=Derived("n // 2", Number(0, 4)), checks=["n > 0"]
)


@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="The hashes hold Python 3.11's code.")
@pytest.mark.parametrize(
    ("template", "text", "released"),
    [
        (FORMULAS, "4 2", "d5d36d4eff006e8ab97c195e"),
        (
            driving.scene_template(),
            driving.generate_scenes(1)[0].scene.render(),
            "9cdfee4f3a384b6d77050ae8",
        ),
    ],
    ids=["formulas", "scene"],
)
def test_a_run_knows_its_rules_as_the_release_did(tmp_path, template, text, released):
    explainer = DecisionExplainer(lambda text: "a", ["a", "b"], template=template)
    explainer.explain_many([text], target="a", out=tmp_path / "run.jsonl")
    run = json.loads((tmp_path / "run.jsonl").read_text())["run"]
    assert run["fingerprints"]["template"] == released
