import json
import subprocess
import sys
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from butfor import InputError, driving
from butfor.driving import Neighbour, Scene
from tests.driving.examples import (
    ANSWER,
    EMPTY_ROAD,
    LC_LLM_TEXT,
    RECORDED,
    SYSTEM,
    TEXT,
    llama2,
    llama3,
)

NOBODY = "  - No surrounding vehicles within 200m.\n"
REAR = "  - Right rear: a car traveling at 101.70 km/h of X-axis, with a distance of 20 m.\n"


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "scenes.json"
        path.write_text(json.dumps(content))
        return path

    return save


def test_a_scene_holds_the_values_of_its_text():
    scene = Scene.parse(TEXT)
    assert (scene.lanes, scene.lane, scene.type) == (3, "middle", "car")
    assert (scene.vx, scene.vy, scene.ax, scene.ay) == (108, 0, 0.36, -0.36)
    assert (scene.width, scene.length) == (2, 5)
    assert (len(scene.history), scene.history[0]) == (6, (-58.61, 0.02))
    assert scene.neighbours[1] == Neighbour("Left side", "car", 109.25, 4)


@pytest.mark.parametrize(
    "text",
    [
        TEXT,
        LC_LLM_TEXT,
        EMPTY_ROAD,
        EMPTY_ROAD + NOBODY,
        EMPTY_ROAD + REAR + REAR + TEXT.removeprefix(EMPTY_ROAD),
        TEXT.rstrip(),
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("  - ", "- "),
        TEXT.replace("108.00", "999.5").replace("80 m", "200.25 m").replace("0.36,", "1e-05,"),
    ],
)
def test_rendering_gives_the_parsed_text_back(text):
    assert Scene.parse(text).render() == text


def test_both_spellings_are_one_scene_and_a_copy_has_the_standard_one():
    assert Scene.parse(LC_LLM_TEXT) == Scene.parse(TEXT)
    assert replace(Scene.parse(LC_LLM_TEXT)).render() == TEXT
    for lane in ("left", "right"):
        assert Scene.parse(LC_LLM_TEXT.replace("middle", f"{lane}most")).lane == lane


def test_a_changed_scene_renders_its_new_values():
    changed = replace(Scene.parse(TEXT), vx=99.5, neighbours=())
    assert changed.render() == EMPTY_ROAD.replace("108.00", "99.50") + NOBODY


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("vx=108.00", "vx=fast", "velocity vx holds 'fast'"),
        ("vx=108.00", "vx=nan", "not a number"),
        ("vx=108.00", "vx=1e999", "not a number"),
        ("Left side", "Left sid", "Did you mean 'left side'"),
        ("a truck", "a tram", "vehicle type 'tram'"),
        ("three", "nine", "number of lanes 'nine'"),
        ("(-47.87,-0.00)", "(-47.87)", "history should be pairs"),
        ("  - Acceleration: ax=0.36, ay=-0.36\n", "", "Line 4 .* the acceleration"),
        (TEXT[TEXT.index("  - Type") :], "", "ends before the type"),
    ],
)
def test_a_fault_is_named(old, new, words):
    with pytest.raises(InputError, match=words):
        Scene.parse(TEXT.replace(old, new))


@given(st.integers(0, len(TEXT)), st.integers(0, 12), st.text(max_size=4))
def test_damaged_text_is_refused_or_rendered_exactly(start, length, inserted):
    text = TEXT[:start] + inserted + TEXT[start + length :]
    try:
        assert Scene.parse(text).render() == text
    except InputError as error:
        assert "\n" not in str(error)


@pytest.mark.parametrize(
    ("content", "text", "name"),
    [
        ({"val": [{"data_id": 71, "goal_label": 1, "scenario": llama3()}]}, TEXT, 71),
        ({"val": [{"data_id": 71.0, "goal_label": 1.0, "scenario": llama3()}]}, TEXT, 71),
        ([{"text": llama2()}], TEXT, 0),
        ([{"text": llama2(LC_LLM_TEXT), "label": 1}], LC_LLM_TEXT, 0),
    ],
)
def test_both_file_formats_load_though_the_system_message_mentions_an_answer(
    saved, content, text, name
):
    (record,) = driving.load_scenes(saved(content))
    assert record.scene.render() == text
    assert (record.intention, record.trajectory, record.id) == (1, RECORDED, name)
    assert record.reasoning == "\n".join(ANSWER.split("\n")[1:3])
    assert record.system == SYSTEM


def test_a_file_of_prompts_alone_has_labels_but_no_trajectories(saved):
    items = [{"text": llama2(answer="").removesuffix(" </s>"), "label": 2}, {"text": TEXT}]
    records = driving.load_scenes(saved(items))
    assert [(one.intention, one.trajectory) for one in records] == [(2, None), (None, None)]
    assert [one.scene.render() for one in records] == [TEXT, TEXT]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ({"scenario": llama3(TEXT.replace("108.00", "?"))}, "velocity vx holds '?'"),
        ({"scenario": llama3(answer=ANSWER.replace(", (120.80,2.70)", ""))}, "has 3 points"),
        ({"scenario": llama3(answer=ANSWER.replace('"1:', '"7:'))}, "Intention"),
        ({"scenario": llama3(), "goal_label": 3}, "label is 3"),
        ({"scenario": None}, "no 'scenario'"),
    ],
)
def test_a_malformed_scene_is_reported_and_the_others_go_on(saved, bad, cause):
    good = [{"data_id": number, "scenario": llama3()} for number in (10, 30)]
    path = saved({"val": [good[0], {"data_id": 20, **bad}, good[1]]})
    with pytest.warns(UserWarning, match="Scene 2 .index 1 in 'val', data_id 20") as caught:
        assert [record.id for record in driving.load_scenes(path)] == [10, 30]
    errors = []
    driving.load_scenes(path, on_error=errors.append)
    assert [str(error) for error in errors] == [str(caught[0].message)]
    assert cause in str(errors[0])


@pytest.mark.parametrize(
    ("content", "words"),
    [([], "no usable scene"), ([7], "no usable scene. Scene 1"), ({"a": 1}, "no file of scenes")],
)
def test_a_file_without_scenes_is_an_error(saved, content, words):
    with pytest.raises(InputError, match=words):
        driving.load_scenes(saved(content))


def test_saved_scenes_load_back(tmp_path):
    records = driving.generate_scenes(200)
    driving.save_scenes(records, tmp_path / "scenes.json")
    loaded = driving.load_scenes(tmp_path / "scenes.json")
    assert [replace(record, system=None) for record in loaded] == records


def test_scenes_and_checks_need_no_torch(saved):
    program = (
        "import sys; sys.modules.update(torch=None, transformers=None, tokenizers=None)\n"
        "from butfor import driving\n"
        "record = driving.load_scenes(sys.argv[1])[0]\n"
        "driving.scene_template().parse(record.scene.render())\n"
        "print(driving.collides(record.scene, record.trajectory))"
    )
    command = [sys.executable, "-c", program, saved([{"text": llama2()}])]
    assert subprocess.run(command, capture_output=True, text=True).stdout == "True\n"
