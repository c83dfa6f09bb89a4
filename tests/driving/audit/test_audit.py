import json
from dataclasses import replace
from xml.etree import ElementTree

import pytest

import butfor
from butfor import Counterfactual, InputError, Result, TextChange, driving
from butfor.driving import Audit, Finding, Hazard, Plan, Record
from tests.driving.examples import RECORDED, STRAIGHT, TEXT, among, llama3

SVG = "{http://www.w3.org/2000/svg}"
ALONGSIDE = among(("Left side", "car", 108, 4), ("Back side", "car", 100, 150))


class Scripted:
    """Stands in for a planner whose answers are known."""

    batch_size = 2

    def __init__(self, plan):
        self.plan = plan

    def plan_many(self, scenes):
        return [self.plan for _ in scenes]


def finding(*changes, crash=True, name=0):
    edits = [TextChange(0, 1, old, new, slot=slot) for slot, old, new in changes]
    edits.append(TextChange(2, 3, "a", "b", slot="history", derived=True))
    answer = Counterfactual(TEXT, tuple(edits), 1.0)
    hazard = Hazard(Record(ALONGSIDE, id=name), Plan(0, STRAIGHT, "<b>before</b>"), 1)
    impact = driving.first_impact(ALONGSIDE, RECORDED) if crash else None
    result = Result("decision", "found", TEXT, (answer,))
    return Finding(hazard, result, answer, replace(ALONGSIDE, vy=1), Plan(1, RECORDED, ""), impact)


@pytest.fixture(scope="module")
def found(planner, dangerous):
    return driving.audit(planner, dangerous, select="recorded", limit=12)


def test_the_papers_scenes_collide_as_recorded_and_are_planned_safely():
    records = [Record(ALONGSIDE, 0, STRAIGHT, id=1), Record(ALONGSIDE, 1, RECORDED, id=2)]
    records += [Record(among(), 1, RECORDED, id=3), Record(ALONGSIDE, id=4)]

    def chosen(plan, **options):
        hazards = driving.find_hazards(Scripted(plan), records, **options)
        return [(hazard.record.id, hazard.target) for hazard in hazards]

    safe = Plan(0, STRAIGHT, "")
    assert chosen(safe, select="recorded") == [(2, 1)]
    assert chosen(safe) == [(1, 1), (2, 1), (4, 1)]
    assert chosen(safe, limit=2) == [(1, 1), (2, 1)]
    for useless in (Plan(0, RECORDED, ""), Plan(1, STRAIGHT, ""), Plan(0, None, "")):
        assert chosen(useless) == []
    assert chosen(replace(safe, forced="intention")) == []
    assert chosen(replace(safe, forced="trajectory")) == chosen(safe)


def test_the_audit_finds_the_planted_bias(found):
    top = found.slot_rates()[0]
    assert (len(found.flips), top.slot, top.swaps[0][:2]) == (12, "type", ("car", "truck"))
    assert top.count >= 10
    assert str(found.cues[0]) == "Right lane change when type is truck"


def test_each_finding_holds_when_planned_afresh(found, planner):
    assert found.crashes
    for flip in found.flips:
        assert planner.text(flip.scene) == flip.counterfactual.input
        plan = planner.plan(driving.Scene.parse(flip.counterfactual.input))
        assert plan.intention == flip.hazard.target != flip.hazard.plan.intention
        assert driving.collides(flip.scene, plan.trajectory) == (flip.impact is not None)
        assert not driving.collides(flip.hazard.record.scene, flip.hazard.plan.trajectory)


def test_rates_count_each_scene_once_and_give_direction_and_range():
    speeds = [
        ("neighbours[0].speed", "108.00", "108.03"),
        ("neighbours[1].speed", "100.00", "99.00"),
    ]
    findings = [
        finding(("vy", "0.10", "0.50"), *speeds),
        finding(("vy", "-0.20", "0.80")),
        finding(("type", "car", "truck"), crash=False),
    ]
    audit = Audit(tuple(findings), {})
    vy, speed, vehicle = audit.slot_rates()
    assert vy == driving.SlotRate("vy", 2, 3, 2, 0, (-0.2, 0.1), (0.5, 0.8), 0.7)
    assert (speed.slot, speed.count, speed.raised, speed.lowered) == ("neighbour speed", 1, 1, 1)
    assert vehicle.swaps == (("car", "truck", 1),)
    rates = audit.slot_rates(crashes_only=True, by_position=True)
    assert {one.slot: one.rate for one in rates} == {
        "vy": 1,
        "Left side speed": 0.5,
        "Back side speed": 0.5,
    }
    assert "Crashes where 'Keep lane' becomes 'Left lane change'" in str(audit)


def test_the_drawing_puts_left_up_and_the_impact_on_the_path():
    picture = ElementTree.fromstring(finding(("vy", "0.00", "1.00")).to_svg())
    before, after = picture.findall(f"{SVG}g")[:2]
    assert before.find(f"{SVG}path[@class='impact']") is None
    assert after.find(f"{SVG}text").text == "After: left lane change, collision at 2.8 s"
    former, new = (
        [tuple(map(float, pair.split(","))) for pair in line.get("points").split()]
        for line in after.findall(f"{SVG}polyline")[-2:]
    )
    assert former[-1][1] == former[0][1] > new[-1][1]
    place = after.find(f"{SVG}path[@class='impact']").get("transform")
    assert new[2][0] < float(place.removeprefix("translate(").split()[0]) < new[3][0]
    assert "← car at 150 m" in [text.text for text in before.iter(f"{SVG}text")]


def test_the_report_draws_every_scene_and_escapes_text():
    failed = Result("decision", "failed", TEXT, reason="Slot 'vx' is <out> of bounds.")
    crash = finding(("vy", "0.00", "1.00"), name="<script>")
    page = Audit((Finding(crash.hazard, failed), crash), {}).to_html()
    assert page.count("<svg xmlns") == 2
    assert page.index(">crash<") < page.index(">not searched<")
    assert not any(tag in page for tag in ("<script>", "<out>", "<b>before"))


def test_an_audit_without_dangerous_scenes_says_so(planner):
    empty = driving.audit(planner, [Record(among())])
    assert "No scene" in str(empty) and "No scene" in empty.to_html()


def test_a_bad_method_is_refused_even_without_scenes(planner):
    with pytest.raises(InputError, match="Did you mean 'drivex'"):
        driving.audit(planner, [], method="drivx")


def test_the_command_goes_on_past_bad_scenes_and_resumes(cli, tmp_path, planner_folder, found):
    good = [llama3(flip.hazard.record.scene.render(), "") for flip in found.flips[:2]]
    outside = replace(ALONGSIDE, type="truck", length=30).render()
    texts = [good[0], llama3("Fog."), llama3(outside, ""), good[1]]
    path = tmp_path / "scenes.json"
    path.write_text(json.dumps({"val": [{"scenario": text} for text in texts]}))
    command = ("driving", "audit", path, "--planner", planner_folder, "--out", tmp_path / "out")
    run = cli(*command, "--json")
    assert run.status == 1
    assert "Scene 2 (index 1 in 'val')" in run.err and "'Fog.'" in run.err
    assert "Slot 'length' holds '30.00'" in run.err
    figures = json.loads(run.out)
    assert figures["flips"] == figures["scenes"] - 1 >= 1
    assert (tmp_path / "out" / "report.html").read_text().count("<article>") == figures["scenes"]
    saved = {file: file.read_bytes() for file in (tmp_path / "out").glob("*.jsonl")}
    assert sum(len(butfor.load(file)) for file in saved) == figures["scenes"]
    assert cli("view", tmp_path / "out", "--out", tmp_path / "view.html").status == 0
    assert (tmp_path / "view.html").read_text().count('"drawing":') == figures["scenes"]
    assert cli(*command, "--json").out == run.out
    assert saved == {file: file.read_bytes() for file in saved}


def test_the_command_passes_options_to_the_method(cli, tmp_path, planner_folder, dangerous):
    driving.save_scenes(dangerous[:1], tmp_path / "scenes.json")
    command = ["driving", "audit", tmp_path / "scenes.json", "--planner", planner_folder]
    run = cli(*command, "--out", tmp_path / "out", "--method", "drivex", "--option", "gramar=true")
    run.refused("Did you mean 'grammar'")


def test_generated_scenes_are_evaluated(cli, tmp_path, planner_folder):
    path = tmp_path / "scenes.json"
    assert cli("driving", "generate", path, "--count", 40, "--bias", "vehicle").status == 0
    run = cli("driving", "evaluate", path, "--planner", planner_folder, "--limit", 30, "--json")
    scores = json.loads(run.out)
    assert scores["scenes"] == 30 and scores["micro_f1"] > 0.6
    assert "macro" in cli("driving", "evaluate", path, "--planner", planner_folder).out


def test_the_demo_names_the_bias(cli, tmp_path, monkeypatch, planner_folder):
    asked = []
    monkeypatch.setattr(
        driving, "train_planner", lambda **options: asked.append(options) or planner_folder
    )
    run = cli("driving", "demo", "--limit", 4, "--out", tmp_path / "demo")
    assert asked == [{"bias": "vehicle", "steps": None}]
    assert "change 'type', which is the planted bias" in run.out
    assert (tmp_path / "demo" / "report.html").read_text().count("<article>") == 4


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["audit"], "butfor driving train"),
        (["audit", "absent.json"], "absent.json"),
        (["audit", "--template", "loose"], "'coherent', 'paper'"),
        (["evaluate", "--planner", "./absent"], "no such folder"),
        (["train", "--omit", "vy"], "'lateral', 'kinematics'"),
        (["generate", "scenes.json", "--count", "0"], "--count"),
    ],
)
def test_bad_commands_get_one_line(cli, arguments, words):
    cli("driving", *arguments).refused(words)
