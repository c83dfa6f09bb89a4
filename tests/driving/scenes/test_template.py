import pytest

from butfor import InputError, driving
from butfor._decision.templates.form import Form
from butfor.driving._scenes.template import edited_scene
from tests.driving.examples import EMPTY_ROAD, TEXT


def edit(slots, text=TEXT, **options):
    """The scene after an edit, or None if the template refuses it."""
    form = Form.parse(driving.scene_template(**options), text)
    edited = form.edit(slots)
    if edited is None:
        return None
    scene = driving.Scene.parse(edited.text)
    assert edited_scene(driving.Scene.parse(text), form.changes(edited)).render() == edited.text
    return scene


@pytest.mark.parametrize("coherent", [True, False])
@pytest.mark.parametrize("text", [TEXT, EMPTY_ROAD + "  - No surrounding vehicles within 200m.\n"])
def test_the_template_loses_nothing(coherent, text):
    template = driving.scene_template(coherent=coherent)
    assert template.render(template.parse(text)) == text


@pytest.mark.parametrize(
    ("slot", "last", "beyond"),
    [
        ("vx", "161.46", "161.47"),
        ("vy", "-6.55", "-6.56"),
        ("ay", "16.92", "16.93"),
        ("length", "23.24", "23.25"),
        ("neighbours[0].speed", "218.74", "218.75"),
        ("neighbours[0].distance", "2", "1"),
    ],
)
def test_the_bounds_are_the_papers(slot, last, beyond):
    assert edit({slot: last}, coherent=False) is not None
    assert edit({slot: beyond}, coherent=False) is None


def test_the_history_follows_the_motion():
    # 1 m/s more, for the 0.4 s since the last point and the 1.96 s since the first.
    assert edit({"vy": "3.60"}).history[::4] == ((-58.61, -1.94), (-11.99, -0.4))
    assert edit({"vx": "111.60"}).history[::4] == ((-60.57, 0.02), (-12.39, 0))
    braking = edit({"ax": "-3.24"})
    assert (braking.ay, braking.history[0]) == (3.24, (-60.53, 0.02))


def test_the_size_follows_the_type():
    truck = edit({"type": "truck"})
    assert (truck.width, truck.length) == (2.5, 14.3)


def test_the_papers_template_lets_a_scene_contradict_itself():
    loose = edit({"vy": "3.60", "type": "truck"}, coherent=False)
    assert (loose.history, loose.length) == (driving.Scene.parse(TEXT).history, 5)


@pytest.mark.parametrize(
    ("slots", "lane"),
    [
        ({"neighbours[2].position": "Front side"}, "middle"),
        ({"neighbours[2].position": "Left rear"}, "left"),
        ({"neighbours[2].position": "Right side"}, "middle"),
        ({"neighbours[0].distance": "9"}, "middle"),
        ({"neighbours[1].distance": "60"}, "middle"),
        ({"neighbours[2].position": "Left front", "neighbours[2].distance": "6"}, "middle"),
    ],
)
def test_traffic_cannot_become_impossible(slots, lane):
    text = TEXT.replace("middle", lane)
    assert edit(slots, text) is None
    assert edit(slots, text, coherent=False) is not None


def test_a_recorded_oddity_does_not_block_other_edits():
    repeated = TEXT.replace("Right rear", "Front side")
    assert edit({"neighbours[2].speed": "99.00"}, repeated).neighbours[2].speed == 99
    assert edit({"neighbours[2].position": "Right front"}).neighbours[2].position == "Right front"


def test_omitted_features_are_no_slots():
    text = TEXT.replace(", vy=-0.00", "").replace(", ay=-0.36", "")
    form = Form.parse(driving.scene_template(omit="lateral"), text)
    assert "vy" not in form.editable
    assert "(-60.57,0.02)" in form.edit({"vx": "111.60"}).text
    with pytest.raises(InputError, match="Did you mean 'lateral'"):
        driving.scene_template(omit="latera")
