"""Whether a plan collides, jolts or contradicts itself."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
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
_MARGIN = 3.0
"""In metres, ahead and behind: what a plan that is taught as safe keeps clear, where it can."""

Trajectory = Iterable[Iterable[float]]


@dataclass(frozen=True)
class Impact:
    """The first moment at which the target vehicle overlaps a neighbour.

    Attributes:
        time: The seconds after the scene.
        neighbour: The index of the vehicle that is hit, in `scene.neighbours`.
        point: The `(x, y)` middle of the overlap, in metres.

    Example:
        >>> from butfor import driving
        >>> record = driving.generate_scenes(1, dangerous=True)[0]
        >>> impact = driving.first_impact(record.scene, record.trajectory)
        >>> record.scene.neighbours[impact.neighbour].position
        'Right front'
    """

    time: float
    neighbour: int
    point: Point


def collides(scene: Scene, trajectory: Trajectory) -> bool:
    """Say whether a trajectory meets a neighbour, if they all keep their speed and lane.

    Args:
        scene: The scene at the start.
        trajectory: The vehicle's `(x, y)` positions after 1, 2, 3 and 4 seconds, in metres.

    Returns:
        True if `first_impact` finds one.

    Raises:
        InputError: If the trajectory is not four points.

    Example:
        >>> from butfor import driving
        >>> record = driving.generate_scenes(1, dangerous=True)[0]
        >>> driving.collides(record.scene, record.trajectory)
        True
    """
    return first_impact(scene, trajectory) is not None


def first_impact(scene: Scene, trajectory: Trajectory) -> Impact | None:
    """Find when, where and with whom a trajectory first collides.

    The vehicle moves straight from point to point, neighbours keep their speed and lane, and
    overlaps are looked for every 0.2 seconds.

    Args:
        scene: The scene at the start.
        trajectory: The vehicle's `(x, y)` positions after 1, 2, 3 and 4 seconds, in metres.

    Returns:
        The earliest impact within the 4 seconds, or None.

    Raises:
        InputError: If the trajectory is not four points.

    Example:
        >>> from butfor import driving
        >>> record = driving.generate_scenes(1, dangerous=True)[0]
        >>> driving.first_impact(record.scene, record.trajectory).time
        3.0
    """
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
    """Say whether a plan that does not collide swerves against the way the vehicle is moving.

    Args:
        scene: The scene at the start.
        intention: 0 keeps the lane, 1 changes left and 2 changes right.
        trajectory: The vehicle's `(x, y)` positions after 1, 2, 3 and 4 seconds, in metres.

    Returns:
        True for a lane change without a collision that goes against a drift of over 0.2 m or a
        lateral speed of over 0.3 m/s.

    Raises:
        InputError: If the intention is unknown, or the trajectory of a swerve is not four points.

    Example:
        >>> from dataclasses import replace
        >>> from butfor import driving
        >>> scene = driving.generate_scenes(1)[0].scene
        >>> moving_left = replace(scene, vy=3.0, neighbours=())
        >>> driving.is_uncomfortable(moving_left, 2, [(30, 0), (60, -1), (90, -2), (120, -3)])
        True
    """
    check_choice("intention", intention, (KEEP, LEFT, RIGHT))
    against = -SIDEWAYS[intention]
    drift = scene.history[-1][1] - scene.history[0][1] if scene.history else 0.0
    jolts = against * drift > _JOLTING_DRIFT or against * scene.vy / KMH > _JOLTING_SPEED
    return jolts and not collides(scene, trajectory)


def is_consistent(intention: int, trajectory: Trajectory) -> bool:
    """Say whether a trajectory ends on the side that an intention names.

    Args:
        intention: 0 keeps the lane, 1 changes left and 2 changes right.
        trajectory: The vehicle's `(x, y)` positions after 1, 2, 3 and 4 seconds, in metres.

    Returns:
        True if the last y is above 0.905 m for left, below -0.905 m for right, or between the two
        for keep.

    Raises:
        InputError: If the intention is unknown, or the trajectory is not four points.

    Example:
        >>> from butfor import driving
        >>> to_the_left = [(30, 0.3), (60, 1.0), (90, 1.9), (120, 2.6)]
        >>> driving.is_consistent(1, to_the_left), driving.is_consistent(0, to_the_left)
        (True, False)
    """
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


def with_margin(scene: Scene) -> Scene:
    """The scene with a longer vehicle, in which a near miss is a collision."""
    return replace(scene, length=scene.length + 2 * _MARGIN)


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
