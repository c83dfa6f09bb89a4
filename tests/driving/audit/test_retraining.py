import json
from dataclasses import replace
from random import Random

import pytest
from safetensors.torch import load_file

from butfor import InputError, driving
from butfor.driving._planners.obstacles import _lanes_blocked
from butfor.driving._planners.tuning import tune
from butfor.driving._retraining.corrections import (
    dangerous_records,
    made_safe,
    relabelled,
    twins,
)
from butfor.driving._retraining.retrain import _needless_waits
from tests.driving.examples import RECORDED, STRAIGHT, among


def test_the_command_teaches_safe_plans_tests_on_other_scenes_and_resumes(
    cli, tmp_path, planner, planner_folder, dangerous
):
    training, test, out = (tmp_path / name for name in ("all.json", "test.json", "out"))
    driving.save_scenes([*dangerous, *driving.generate_scenes(60)], training)
    driving.save_scenes(dangerous[:12], test)
    stored = (planner_folder / "model.safetensors").read_bytes()
    command = ["driving", "retrain", training, "--test", test, "--planner", planner_folder]
    command += ["--out", out, "--select", "recorded", "--limit", 3, "--steps", 12]
    command += ["--method", "slots", "--max-samples", 40]
    run = cli(*command, "--json")
    assert run.status == 0, run.err
    learnt, before, after = json.loads(run.out).values()
    assert learnt["crashes"] and after["scenes"] + after["unsafe"] == before["scenes"] > 0
    assert (planner_folder / "model.safetensors").read_bytes() == stored

    taught = driving.load_scenes(out / "corrections.json")
    assert len(taught) > learnt["crashes"]
    assert not any(driving.collides(one.scene, one.trajectory) for one in taught)
    assert not {one.scene.neighbours for one in taught} & {
        one.scene.neighbours for one in dangerous[:12]
    }
    old, new = (
        driving.score_plans(taught, model.plan_many(one.scene for one in taught)).collisions
        for model in (planner, driving.Planner(out / "planner"))
    )
    assert new < old

    written = (out / "planner" / "model.safetensors").stat().st_mtime_ns
    assert f"Of {before['scenes']} dangerous test scenes" in cli(*command).out
    assert (out / "planner" / "model.safetensors").stat().st_mtime_ns == written


def test_an_adapter_is_trained_on_in_a_folder_of_its_own(tmp_path, planner_folder, dangerous):
    options = {"steps": 1, "batch_size": 1, "accumulation": 1}
    first = driving.train_planner(out=tmp_path / "first", base=planner_folder, **options)
    recipe = {"steps": 1, "learning_rate": 1e-5, "seed": 1}
    tune(driving.Planner(first), lambda step: dangerous[:2], recipe, tmp_path / "second")
    old, new = (load_file(tmp_path / n / "adapter_model.safetensors") for n in ("first", "second"))
    assert 0 < max((new[name] - old[name]).abs().max() for name in old) < 2e-5
    assert set(driving.Planner(tmp_path / "second").model.peft_config) == {"planner", "fluency"}


def test_a_safe_plan_waits_or_brakes_and_is_not_made_up():
    def safe(neighbour, intention, trajectory):
        return made_safe(driving.Record(among(neighbour), intention, trajectory))

    assert safe(("Left rear", "car", 108, 90), 1, RECORDED).trajectory == RECORDED
    waiting = safe(("Left side", "truck", 108, 4), 1, RECORDED)
    assert waiting.intention == 1
    assert waiting.trajectory == ((30.05, 0.4), (60.2, 1), (90.45, 1), (120.8, 1))
    # Closing at 10 m/s on a gap of 25 m, 2 m/s² leaves 1 m, and 3 m/s² a margin: 120 m less 24.
    assert safe(("Front side", "car", 72, 30), 0, STRAIGHT).trajectory[-1] == (96, 0)
    assert safe(("Front side", "car", 0, 6), 0, STRAIGHT) is None


def test_only_an_edit_of_the_motion_may_change_the_intention():
    record = driving.Record(among(("Left side", "car", 108, 4)), 0, STRAIGHT)
    truck = relabelled(record, replace(record.scene, type="truck"), target=1)
    assert (truck.intention, truck.trajectory) == (0, STRAIGHT)
    drifting = relabelled(record, replace(record.scene, vy=2, vx=111.6), target=1)
    assert (drifting.intention, drifting.trajectory[-1]) == (1, (124, 1))


def test_twins_differ_in_one_vehicle_that_makes_the_recorded_plan_crash():
    records = driving.generate_scenes(150)
    safe = [one for one in records if not driving.collides(one.scene, one.trajectory)]
    pairs = twins(safe, dangerous_records(records), 20, Random(0))
    assert len(pairs) == 20
    for free, blocked in pairs:
        assert len(set(blocked.scene.neighbours) - set(free.scene.neighbours)) == 1
        assert replace(blocked.scene, neighbours=free.scene.neighbours) == free.scene
        assert driving.collides(blocked.scene, free.trajectory)
        assert not driving.collides(blocked.scene, blocked.trajectory)
        assert blocked.intention == free.intention


def test_a_vehicle_is_in_the_way_if_its_lane_cannot_be_driven():
    others = ("Front side", "car", 72, 30), ("Left rear", "car", 108, 90)
    assert _lanes_blocked(among(*others, ("Right side", "car", 108, 4))) == [0, None, -1]


def test_waiting_is_needless_only_where_the_driver_changed_lane_safely():
    free, taken = among(), among(("Left side", "car", 108, 4))
    records = [driving.Record(scene, 1, RECORDED) for scene in (free, free, taken)]
    waiting = driving.Plan(1, ((30, 0.4), (60, 1), (90, 1), (120, 1.02)), "")
    assert _needless_waits(records, [waiting, driving.Plan(1, RECORDED, ""), waiting]) == 1


def test_what_cannot_be_retrained_is_refused(planner, dangerous, tmp_path):
    loaded = driving.Planner(planner.model, tokenizer=planner.tokenizer, prompt=planner.prompt)
    for model, records, options, words in [
        (loaded, dangerous, {}, "folder or a name"),
        (planner, dangerous, {"steps": 0}, "steps should be"),
        (planner, dangerous, {"test": dangerous}, "none is left"),
        (planner, dangerous[:2], {}, "no scenes to test on"),
        (planner, [driving.Record(among())], {}, "no answer"),
    ]:
        with pytest.raises(InputError, match=words):
            driving.retrain(model, records, tmp_path, **options)
