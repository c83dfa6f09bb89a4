import math

import numpy as np
import pytest

from butfor import InputError, driving
from butfor.driving import Plan, Record
from tests.driving.examples import ANSWER, RECORDED, STRAIGHT, among


def drifting(last):
    return [(30 * second, last * second / 4) for second in (1, 2, 3, 4)]


@pytest.mark.parametrize(
    ("neighbour", "trajectory", "expected"),
    [
        # Closing at 5 m/s covers 20 m. A car is touched at 4.93 m, and a truck at 9.65 m.
        (("Front side", "car", 90, 24), STRAIGHT, True),
        (("Front side", "car", 90, 25), STRAIGHT, False),
        (("Front side", "truck", 90, 29), STRAIGHT, True),
        (("Front side", "truck", 90, 30), STRAIGHT, False),
        (("Back side", "car", 126, 24), STRAIGHT, True),
        (("Back side", "car", 90, 24), STRAIGHT, False),
        # A car alongside is touched at 3.75 - 1.97 m, and a truck at 3.75 - 2.25 m.
        (("Left side", "car", 108, 4), drifting(1.79), True),
        (("Left side", "car", 108, 4), drifting(1.77), False),
        (("Left side", "car", 108, 4), drifting(-3), False),
        (("Right side", "truck", 108, 4), drifting(-1.51), True),
        (("Right side", "truck", 108, 4), drifting(-1.49), False),
        # The distance is a diagonal: 6 m is 4.68 m along the road, and 7 m is 5.91 m.
        (("Left front", "car", 108, 6), drifting(3), True),
        (("Left front", "car", 108, 7), drifting(3), False),
        (("Left rear", "car", 126, 20), drifting(3), True),
        (("Left front", "car", 126, 20), drifting(3), False),
        # Nearer than a lane's width, a neighbour is beside the vehicle at that distance.
        (("Right side", "car", 108, 2), STRAIGHT, False),
        (("Right side", "truck", 108, 2), STRAIGHT, True),
    ],
)
def test_collisions_follow_the_geometry(neighbour, trajectory, expected):
    assert driving.collides(among(neighbour), trajectory) is expected


def test_the_impact_is_the_earliest_and_lies_between_the_bumpers():
    scene = among(("Back side", "car", 126, 24), ("Front side", "car", 72, 20))
    impact = driving.first_impact(scene, np.array(STRAIGHT))
    # At 1.6 s the nose is at 48 + 2.5 m, and the other's tail at 52 - 2.43 m.
    assert (impact.time, impact.neighbour) == (1.6, 1)
    assert impact.point == pytest.approx((50.035, 0))


def test_a_collision_between_two_points_counts():
    assert driving.collides(among(("Front side", "car", 0, 45)), STRAIGHT)


@pytest.mark.parametrize("bad", [None, "text", STRAIGHT[:3], [(1, 2, 3)] * 4, [(math.nan, 0)] * 4])
def test_a_bad_trajectory_is_refused(bad):
    with pytest.raises(InputError, match="four"):
        driving.collides(among(), bad)


@pytest.mark.parametrize(
    ("vy", "first_y", "jolting"),
    [(0, 0, None), (1.1, 0, 2), (1.05, 0, None), (-1.1, 0, 1), (0, -0.21, 2), (0, 0.21, 1)],
)
def test_swerving_against_the_motion_is_uncomfortable(vy, first_y, jolting):
    scene = among(vy=vy, history=[(-58, first_y), (0, 0)])
    found = [each for each in range(3) if driving.is_uncomfortable(scene, each, STRAIGHT)]
    assert found == ([] if jolting is None else [jolting])


def test_a_collision_is_not_also_uncomfortable():
    assert not driving.is_uncomfortable(among(("Front side", "car", 0, 45), vy=3), 2, STRAIGHT)


@pytest.mark.parametrize(("last", "intention"), [(0.9, 0), (-0.9, 0), (0.91, 1), (-0.91, 2)])
def test_one_intention_is_consistent_with_a_trajectory(last, intention):
    assert [each for each in range(3) if driving.is_consistent(each, drifting(last))] == [intention]


def test_a_plan_keeps_what_can_be_read():
    assert Plan.parse(ANSWER) == Plan(1, RECORDED, ANSWER)
    assert Plan.parse(ANSWER[:-20]) == Plan(1, None, ANSWER[:-20])
    assert Plan.parse("No idea.") == Plan(None, None, "No idea.")


def test_scores_match_a_calculation_by_hand():
    scene = among(("Left side", "car", 108, 4))
    records = [Record(scene, intention, STRAIGHT) for intention in (0, 0, 1, 2)]
    ahead = tuple((x + 3, y) for x, y in STRAIGHT)
    plans = [Plan(0, ahead, ""), Plan(1, drifting(4), ""), Plan(1, STRAIGHT, ""), Plan.parse("")]
    scores = driving.score_plans(records, plans)
    assert (scores.macro_f1, scores.micro_f1) == pytest.approx((4 / 9, 0.5))
    assert (scores.rmse_x, scores.rmse_y) == pytest.approx((math.sqrt(3), math.sqrt(30 / 12)))
    assert (scores.collisions, scores.consistent, scores.unreadable) == (1, 2, 1)


def test_scenes_without_answers_have_no_f1():
    scores = driving.score_plans([Record(among())], [Plan(0, STRAIGHT, "")])
    assert (scores.macro_f1, scores.rmse_x, scores.consistent) == (None, None, 1)
