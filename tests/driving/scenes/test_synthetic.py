import random
from collections import Counter

import pytest

from butfor import InputError, driving


@pytest.fixture(scope="module")
def records():
    return driving.generate_scenes(1500)


def test_scenes_repeat_with_their_seed_and_leave_global_randomness_alone(records):
    state = random.getstate()
    assert driving.generate_scenes(20) == records[:20] != driving.generate_scenes(20, seed=1)
    assert random.getstate() == state


def test_scenes_fit_the_template_and_parse_back(records):
    template = driving.scene_template()
    for record in records:
        text = record.scene.render()
        assert driving.Scene.parse(text) == record.scene
        assert template.parse(text)["vx"] == record.scene.vx


def test_scenes_are_physical(records):
    for record in records:
        scene = record.scene
        assert driving.is_consistent(record.intention, record.trajectory)
        assert scene.history[-2][0] == pytest.approx(-0.4 * scene.vx / 3.6, abs=0.25)
        assert scene.history[-2][1] == pytest.approx(-0.4 * scene.vy / 3.6, abs=0.1)
        assert scene.lane != {1: "left", 2: "right"}.get(record.intention)
        assert not any(one.position.lower().startswith(scene.lane) for one in scene.neighbours)
        assert (scene.length >= 6.5) == (scene.type == "truck")


def test_intentions_are_balanced_and_a_few_scenes_collide(records):
    assert min(Counter(record.intention for record in records).values()) > 440
    assert 20 < sum(driving.collides(one.scene, one.trajectory) for one in records) < 90


def test_dangerous_scenes_all_collide(dangerous):
    assert all(driving.collides(one.scene, one.trajectory) for one in dangerous)


def test_reasoning_notes_what_the_scene_shows(records):
    for record in records:
        scene, reasoning = record.scene, record.reasoning
        ahead = [one.speed for one in scene.neighbours if one.position == "Front side"]
        assert ("Front side is block." in reasoning) == any(speed < scene.vx for speed in ahead)
        assert (f"vy={scene.vy:.2f}" in reasoning) == (abs(scene.vy) > 1.5)
        assert (f"ax={scene.ax:.2f}" in reasoning) == (abs(scene.ax) > 1)
        assert ("Keep lane", "left", "right")[record.intention] in reasoning.split("\n")[-1]


@pytest.mark.parametrize(("inverse", "types"), [(False, "car truck"), (True, "truck car")])
def test_the_vehicle_bias_ties_the_type_to_the_side(records, inverse, types):
    planted = driving.plant_bias(records, "vehicle", inverse=inverse)
    for old, new in zip(records, planted, strict=True):
        assert new.scene.type == [old.scene.type, *types.split()][old.intention]


def test_the_digit_bias_changes_only_last_digits(records):
    for old, new in zip(records, driving.plant_bias(records, "digit"), strict=True):
        for before, after in zip(old.scene.neighbours, new.scene.neighbours, strict=True):
            assert f"{after.speed:.2f}"[:-1] == f"{before.speed:.2f}"[:-1]
            assert f"{after.speed:.2f}"[-1] in ("258", "147", "369")[old.intention]


def test_a_sole_cue_parts_the_intention_from_the_motion(records):
    planted = driving.plant_bias(records, "vehicle", sole_cue=1)
    moving_right = Counter(one.intention for one in planted if one.scene.vy < -1)
    assert moving_right[0] > 0.7 * moving_right[2]
    assert all(driving.is_consistent(one.intention, one.trajectory) for one in planted)


def test_an_unknown_bias_is_refused(records):
    with pytest.raises(InputError, match="Did you mean 'digit'"):
        driving.plant_bias(records, "digits")
