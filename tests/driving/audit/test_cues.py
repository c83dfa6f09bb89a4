from dataclasses import replace

from butfor import Counterfactual, Result, TextChange, driving
from butfor.driving import Audit, Cue, Finding, Hazard, Plan, Record
from butfor.driving._audit.cues import find_cues
from butfor.driving._audit.viewing import open_findings, save_findings
from tests.driving.examples import RECORDED, STRAIGHT, TEXT, among

SCENE = among(("Left side", "car", 108.05, 4), ("Back side", "car", 100.02, 150), vy=0.12)
SPEED = "neighbours[0].speed"


class Ruled:
    """Stands in for a planner that changes left by a known rule."""

    text = staticmethod(driving.Scene.render)

    def __init__(self, rule):
        self.rule = rule

    def plan_many(self, scenes):
        return [Plan(1, RECORDED, "") if self.rule(s) else Plan(0, STRAIGHT, "") for s in scenes]


def crashes(slot, before, *afters):
    """Four scenes for each edit, so that both halves of the audit have it."""
    hazard = Hazard(Record(SCENE), Plan(0, STRAIGHT, ""), 1)
    impact, found = driving.first_impact(SCENE, RECORDED), []
    for after in afters:
        answer = Counterfactual(TEXT, (TextChange(0, 1, before, after, slot=slot),), 1.0)
        result = Result("decision", "found", TEXT, (answer,))
        found += [Finding(hazard, result, answer, SCENE, Plan(1, RECORDED, ""), impact)] * 4
    return found


def cues(rule, findings):
    return find_cues(Ruled(rule), findings, driving.scene_template())


def test_a_threshold_is_not_mistaken_for_the_digit_that_its_edits_end_in():
    found = cues(lambda scene: scene.vy >= 0.5, crashes("vy", "0.12", "0.50", "0.50", "0.60"))
    assert found == (Cue(1, "vy", "above", ("0.60",), 12, 12, 6, 6, 6),)


def test_a_digit_is_not_mistaken_for_a_threshold_and_an_idle_one_is_left_out():
    def rule(scene):
        return f"{scene.neighbours[0].speed:.2f}"[-1] in "47"

    (cue,) = cues(rule, crashes(SPEED, "108.05", "108.07", "108.14", "108.20"))
    assert str(cue) == "Left lane change when every neighbour's speed ends in 4 or 7"
    assert (cue.count, cue.flipped, cue.tried) == (8, 6, 6)


def test_cues_are_ranked_by_their_crashes_and_name_the_one_neighbour_that_counts():
    def rule(scene):
        beside, behind = scene.neighbours
        return scene.type == "truck" or beside.speed < 90 < behind.speed

    found = cues(rule, crashes("type", "car", "truck") + crashes(SPEED, "108.05", "89.99", "80.00"))
    assert list(map(str, found)) == [
        "Left lane change when Left side speed is 80.00 or below",
        "Left lane change when type is truck",
    ]


def test_what_the_edits_share_is_no_bias_unless_it_works_alone():
    findings = crashes("type", "car", "truck", "truck")
    assert cues(lambda scene: False, findings) == ()
    audit = Audit(tuple(findings), {})
    assert all("No single feature" in text for text in (str(audit), audit.to_html()))


def test_a_cue_is_proposed_and_tested_on_different_scenes():
    findings = crashes("type", "car", "truck", "truck")
    findings[::2] = [replace(finding, impact=None) for finding in findings[::2]]
    assert cues(lambda scene: scene.type == "truck", findings) == ()


def test_the_summary_the_report_and_the_viewer_tell_the_cue(tmp_path):
    findings = crashes("type", "car", "truck", "truck")
    audit = Audit(tuple(findings), {}, cues(lambda scene: scene.type == "truck", findings))
    save_findings(findings, {}, tmp_path / "findings.json", audit.cues)
    run = open_findings(tmp_path / "findings.json", "audit")
    for text in (str(audit), audit.to_html(), str(run.survey(run.results).overview)):
        assert "Left lane change when type is truck" in text
        assert "Seen in 8 of 8 such crashes. Set alone in 4 scenes, it flips 4" in text
