"""Whether a plan collides, jolts or contradicts itself."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

from butfor._core.errors import InputError, check_choice
from butfor.driving._scenes.answers import FUTURE_TIMES, KEEP, LEFT, RIGHT, SIDEWAYS
from butfor.driving._scenes.scene import KMH, Neighbour, Point, Scene

LANE_WIDTH = 3.75
SIZES = {"car": (1.94, 4.86), "truck": (2.50, 14.30)}
"""The width and length assumed of a neighbour, whose size a scene does not give."""
LANE_EDGE = 0.905
"""The drift at which an average car touches the lane marking (Appendix A)."""

_CHECKS_A_SECOND = 5
"""One point a second would let a vehicle pass right through a slower one."""
_JOLTING_DRIFT, _JOLTING_SPEED = 0.2, 0.3
"""In metres and metres a second. Less than this is a lane keeper's wander, not a direction."""
_USUAL_DRIFTS = (0.3, 1.0, 1.9, 2.6)
"""An ordinary lane change, which is over the marking after about 3 s."""

Trajectory = Iterable[Iterable[float]]


@dataclass(frozen=True)
class Impact:
    """The first moment at which the target vehicle overlaps a neighbour."""

    time: float
    neighbour: int
    """Its index in `scene.neighbours`."""
    point: Point
    """The middle of the overlap."""


def collides(scene: Scene, trajectory: Trajectory) -> bool:
    """Whether the trajectory meets a neighbour within 4 s, if they all keep speed and lane."""
    return first_impact(scene, trajectory) is not None


def first_impact(scene: Scene, trajectory: Trajectory) -> Impact | None:
    """When, where and with whom the trajectory first collides, checked every 0.2 s."""
    path = _positions(_checked(trajectory))
    if not isinstance(scene, Scene):
        raise InputError(f"Expected a Scene, not {type(scene).__name__}. Use Scene.parse(text).")
    impacts = []
    for index, other in enumerate(scene.neighbours):
        (start, other_y), (width, length) = place(other), SIZES[other.type]
        reach_x, reach_y = (scene.length + length) / 2, (scene.width + width) / 2
        for time, x, y in path:
            other_x = start + other.speed / KMH * time
            if abs(y - other_y) < reach_y and abs(x - other_x) < reach_x:
                point = (
                    _middle_of_overlap(x, scene.length, other_x, length),
                    _middle_of_overlap(y, scene.width, other_y, width),
                )
                impacts.append(Impact(time, index, point))
                break
    return min(impacts, key=lambda impact: impact.time, default=None)


def is_uncomfortable(scene: Scene, intention: int, trajectory: Trajectory) -> bool:
    """Whether a plan that does not collide swerves against the way the vehicle is moving."""
    check_choice("intention", intention, (KEEP, LEFT, RIGHT))
    against = -SIDEWAYS[intention]
    drift = scene.history[-1][1] - scene.history[0][1] if scene.history else 0.0
    jolts = against * drift > _JOLTING_DRIFT or against * scene.vy / KMH > _JOLTING_SPEED
    return jolts and not collides(scene, trajectory)


def is_consistent(intention: int, trajectory: Trajectory) -> bool:
    """Whether the trajectory ends on the side that the intention names (Appendix A)."""
    check_choice("intention", intention, (KEEP, LEFT, RIGHT))
    drift = _checked(trajectory)[-1][1]
    return intention == (LEFT if drift > LANE_EDGE else RIGHT if drift < -LANE_EDGE else KEEP)


def place(other: Neighbour) -> Point:
    """Where a neighbour's centre is at the start."""
    y = lane_offset(other.position) * LANE_WIDTH
    if other.distance < abs(y):
        return 0.0, math.copysign(other.distance, y) if y else 0.0
    x = math.sqrt((other.distance - y) * (other.distance + y))
    return (-x if other.position.endswith("rear") or other.position == "Back side" else x), y


def lane_offset(position: str) -> int:
    """1 for a position in the lane to the left, -1 to the right, 0 in the vehicle's own."""
    return position.startswith("Left") - position.startswith("Right")


def has_lane(lane: str, offset: int) -> bool:
    """Whether the road goes on to that side of the lane."""
    return lane != {1: "left", -1: "right"}.get(offset)


def possible_intentions(scene: Scene) -> list[int]:
    """Those that stay on the road."""
    return [intention for intention, side in enumerate(SIDEWAYS) if has_lane(scene.lane, side)]


def usual_trajectory(scene: Scene, intention: int) -> tuple[Point, ...]:
    """An ordinary way to carry out an intention, at a steady speed."""
    return tuple(
        (round(scene.vx / KMH * time, 2), SIDEWAYS[intention] * drift)
        for time, drift in zip(FUTURE_TIMES, _USUAL_DRIFTS, strict=True)
    )


def position_at(trajectory: Trajectory, time: float) -> Point:
    """Where the vehicle is at one of the moments that are checked."""
    return _positions(_checked(trajectory))[round(time * _CHECKS_A_SECOND)][1:]


def _positions(points: list[Point]) -> list[tuple[float, float, float]]:
    path = [(0.0, 0.0, 0.0)]
    for (x, y), (next_x, next_y) in pairwise([(0.0, 0.0), *points]):
        for step in range(1, _CHECKS_A_SECOND + 1):
            share, time = step / _CHECKS_A_SECOND, len(path) / _CHECKS_A_SECOND
            path.append((time, x + (next_x - x) * share, y + (next_y - y) * share))
    return path


def _middle_of_overlap(centre: float, size: float, other: float, other_size: float) -> float:
    low = max(centre - size / 2, other - other_size / 2)
    return (low + min(centre + size / 2, other + other_size / 2)) / 2


def _checked(trajectory: Trajectory) -> list[Point]:
    try:
        points = [(float(x), float(y)) for x, y in trajectory]
    except (TypeError, ValueError):
        points = []
    if len(points) != len(FUTURE_TIMES) or not all(math.isfinite(x + y) for x, y in points):
        raise InputError(
            f"A trajectory is four (x, y) points, one a second, not {repr(trajectory)[:100]}."
        )
    return points
