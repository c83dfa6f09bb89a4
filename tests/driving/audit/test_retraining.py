import json

import pytest
from safetensors.torch import load_file

from butfor import InputError, driving
from butfor.driving._planners.tuning import tune
from butfor.driving._retraining.corrections import relabelled
from tests.driving.examples import among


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
    waiting = relabelled(among(("Left side", "car", 108, 4)), preferred=1)
    assert (waiting.intention, waiting.trajectory[-1]) == (0, (120, 0))
    # Closing at 10 m/s on a gap of 25 m takes 2 m/s² to stay clear: 120 m less 16.
    braking = relabelled(among(("Front side", "car", 72, 30)), preferred=0)
    assert (braking.intention, braking.trajectory[-1]) == (0, (104, 0))
    assert relabelled(among(("Front side", "car", 0, 6)), preferred=0) is None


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
