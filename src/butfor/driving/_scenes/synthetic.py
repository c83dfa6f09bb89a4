"""Synthetic highway scenes, drawn to resemble German motorway traffic.

The three intentions are equally common, as in LC-LLM's data. A lane change is an S-curve that
crosses the marking up to 4 s after the scene, so the earliest ones hardly differ from the wander
of a driver who keeps the lane. Traffic only makes an intention likelier; it never dictates one.

The numbers below are the parameters of those distributions, in metres, seconds and km/h. Stored
trainings resume on these very scenes, so a change to any needs a new `version` of the recipe.
"""

import itertools
import math
from collections.abc import Callable, Iterator
from random import Random
from typing import NamedTuple

from butfor._core.seeds import derive_seed
from butfor._core.validation import NonNegativeInt, validate
from butfor.driving._scenes.answers import (
    FUTURE_TIMES,
    KEEP,
    LEFT,
    RIGHT,
    SIDEWAYS,
    Record,
    write_reasoning,
)
from butfor.driving._scenes.safety import LANE_WIDTH, SIZES, collides, is_consistent, lane_offset
from butfor.driving._scenes.scene import (
    ALONGSIDE,
    HISTORY_TIMES,
    KMH,
    POSITIONS,
    Neighbour,
    Point,
    Scene,
)

Curve = Callable[[float], float]
"""A coordinate in metres, as a function of seconds from now."""

_CROWDED_SHARE = 0.06
"""A few roads are jammed, so that a planner also sees low speeds and short gaps."""
_TRUCK_CHANGES = 0.45
"""Trucks change lanes far less often than cars."""
_RANGE = 200
"""In metres. A scene's text says that it lists the vehicles this near."""


class _Road(NamedTuple):
    speeds: list[float]
    """The mean speed in each lane, from the right."""
    spacing: float
    """The typical distance between vehicles in a lane."""
    lane: int


def generate_scenes(count: int, *, seed: int = 0, dangerous: bool = False) -> list[Record]:
    """Draw synthetic scenes that resemble German motorway traffic, with what their drivers did.

    Args:
        count: The number of scenes. A larger count extends a smaller one.
        seed: Decides which scenes are drawn.
        dangerous: Whether to keep only scenes whose trajectory collides. About 1 in 30 does.

    Returns:
        Records with an intention, a trajectory and reasoning. The intentions are equally likely.

    Raises:
        InputError: If `count` is not a whole number of 0 or more.

    Example:
        >>> from butfor import driving
        >>> [record.intention for record in driving.generate_scenes(6)]
        [2, 2, 2, 1, 2, 2]
    """
    validate("count", count, NonNegativeInt)
    return list(itertools.islice(stream_scenes(seed, dangerous), count))


def stream_scenes(seed: int, dangerous: bool = False) -> Iterator[Record]:
    random = Random(derive_seed(seed, "scenes"))
    for number in itertools.count():
        intention = random.randrange(3)
        scene, trajectory = _draw(random, intention)
        if not dangerous or collides(scene, trajectory):
            yield Record(scene, intention, trajectory, write_reasoning(scene, intention), number)


def draw_size(random: Random, vehicle: str) -> tuple[float, float]:
    """A width and a length. Most trucks are articulated, and as wide as the law allows."""
    if vehicle == "truck":
        length = random.gauss(16.8, 1.8) if random.random() < 0.7 else random.uniform(6.5, 14)
        width = 2.5 if random.random() < 0.8 else random.uniform(2.2, 2.9)
        return round(width, 2), round(_within(length, 6.5, 23), 2)
    build = random.gauss(0, 1)
    width = _within(1.92 + 0.08 * build + random.gauss(0, 0.09), 1.6, 2.4)
    return round(width, 2), round(_within(4.7 + 0.5 * build, 3.2, 6.4), 2)


def _draw(random: Random, intention: int) -> tuple[Scene, tuple[Point, ...]]:
    road = _draw_road(random, intention)
    trucks = _truck_share(road, road.lane) * (1 if intention == KEEP else _TRUCK_CHANGES)
    vehicle = "truck" if random.random() < trucks else "car"
    vx = _within(_draw_speed(random, road, road.lane, vehicle) + (0, 4, 0)[intention], 8, 161)
    ax = random.gauss((0.0, 0.4, 0.1)[intention], random.choice((0.5, 0.9, 0.9, 1.7)))
    ax = round(_within(ax, -9, 9), 2)
    forward = _forward_motion(random, vx, ax)
    while True:
        sideways = _sideways_motion(random, intention)
        trajectory = _sample(forward, sideways, FUTURE_TIMES)
        if is_consistent(intention, trajectory):
            break
    width, length = draw_size(random, vehicle)
    others = [_draw_neighbour(random, road, at, intention, vx, length) for at in POSITIONS]
    scene = Scene(
        lanes=len(road.speeds),
        lane={0: "right", len(road.speeds) - 1: "left"}.get(road.lane, "middle"),
        vx=round(vx, 2),
        vy=round(_within((sideways(0.04) - sideways(-0.04)) / 0.08 * KMH, -6.5, 8.2), 2),
        ax=ax,
        ay=-ax,  # So it is in every real scene: the data's ay is not a lateral acceleration.
        type=vehicle,
        width=width,
        length=length,
        history=_sample(forward, sideways, HISTORY_TIMES),
        neighbours=tuple(filter(None, others)),
    )
    return scene, trajectory


def _draw_road(random: Random, intention: int) -> _Road:
    """Mostly three lanes, each faster than the one on its right, with room for the intention."""
    lanes = random.choices((2, 3, 4), (0.2, 0.75, 0.05))[0]
    crowded = random.random() < _CROWDED_SHARE
    slowest = random.uniform(25, 80) if crowded else random.gauss(91, 6)
    step = random.uniform(2, 12) if crowded else random.uniform(16, 46) / max(lanes - 1, 1.4)
    lane = random.randrange(intention == RIGHT, lanes - (intention == LEFT))
    spacing = random.uniform(18, 40) if crowded else random.uniform(35, 110)
    return _Road([slowest + step * index for index in range(lanes)], spacing, lane)


def _truck_share(road: _Road, lane: int) -> float:
    """Trucks keep to the right, and are all but absent from the fast lane."""
    return 0.55 if lane == 0 else 0.01 if lane == len(road.speeds) - 1 else 0.08


def _draw_speed(random: Random, road: _Road, lane: int, vehicle: str) -> float:
    """Trucks have speed limiters, and cars among them go a little faster."""
    usual = road.speeds[lane]
    if vehicle == "truck":
        return random.gauss(min(usual, 86 + 5 * min(lane, 1)), 4)
    return random.gauss(usual * (1.1 if lane == 0 else 1), usual * 0.08)


def _forward_motion(random: Random, vx: float, ax: float) -> Curve:
    """An acceleration fades, as a driver reaches the speed that was wanted."""
    jerk = random.gauss(-0.1 * ax / KMH, 0.07)
    return lambda time: (vx * time + ax * time**2 / 2) / KMH + jerk * time**3 / 6


def _sideways_motion(random: Random, intention: int) -> Curve:
    """A slow and a quick wave of wander, plus the S-curve of a lane change."""
    sway = random.choice((0.06, 0.08, 0.1, 0.14)) * (1 if intention == KEEP else 0.7)
    waves = [
        (random.gauss(0, sway * share), random.uniform(*rates), random.uniform(0, math.tau))
        for share, rates in ((1.2, (0.2, 0.6)), (0.6, (0.6, 1.4)))
    ]
    shift = SIDEWAYS[intention] * random.gauss(3.9, 0.4)
    crossing, slowness = random.uniform(0, 4), random.triangular(0.7, 1.8, 1.1)

    def drift(time: float) -> float:
        wander = sum(speed / rate * math.sin(rate * time + phase) for speed, rate, phase in waves)
        return wander + shift / (1 + math.exp((crossing - time) / slowness))

    now = drift(0)
    return lambda time: drift(time) - now


def _sample(forward: Curve, sideways: Curve, times: tuple[float, ...]) -> tuple[Point, ...]:
    return tuple((round(forward(time), 2), round(sideways(time), 2)) for time in times)


def _draw_neighbour(
    random: Random, road: _Road, position: str, intention: int, vx: float, length: float
) -> Neighbour | None:
    """The lane that a driver changes to is emptier than the others."""
    side = lane_offset(position)
    lane, in_the_way = road.lane + side, side != 0 and side == SIDEWAYS[intention]
    alongside = position in ALONGSIDE
    presence = (0.07 if in_the_way else 0.2) if alongside else 0.62 if in_the_way else 0.8
    if not 0 <= lane < len(road.speeds) or random.random() > presence:
        return None
    vehicle = "truck" if random.random() < _truck_share(road, lane) else "car"
    speed = _draw_speed(random, road, lane, vehicle)
    touching = (length + SIZES[vehicle][1]) / 2
    gap = road.spacing * random.gammavariate(1.5, 0.55 if side else 0.65)
    if side == 0:
        speed, gap = _in_own_lane(random, position, intention, vx, speed, gap)
    elif in_the_way:
        speed, gap = _in_chosen_lane(random, position, side, vx, speed, gap)
    along = random.uniform(0, touching) if alongside else touching + gap
    distance = round(math.hypot(along, side * LANE_WIDTH))
    if distance >= _RANGE:
        return None
    return Neighbour(position, vehicle, round(_within(speed, 0, 218), 2), distance)


def _in_own_lane(
    random: Random, position: str, intention: int, vx: float, speed: float, gap: float
) -> tuple[float, float]:
    """People pull out from behind a slower vehicle, and make way for a faster one."""
    speed = vx + (speed - vx) * min(0.9, 0.25 + gap / 150) + random.gauss(0, 2)
    if position == "Front side" and intention == LEFT and random.random() < 0.8:
        speed, gap = min(speed, vx - abs(random.gauss(0, 0.11 * vx))), 0.6 * gap
    elif intention == RIGHT and random.random() < 0.6:
        speed += abs(random.gauss(0, 0.06 * vx))
    closing = (vx - speed if position == "Front side" else speed - vx) / KMH
    return speed, 3 + gap + max(0.0, closing) * 1.2


def _in_chosen_lane(
    random: Random, position: str, side: int, vx: float, speed: float, gap: float
) -> tuple[float, float]:
    """Most drivers wait for a gap. The few who count on others to adapt are the dangerous ones."""
    if position in ALONGSIDE:
        return vx + side * abs(random.gauss(0.14 * vx, 0.08 * vx)), gap
    closing = (vx - speed if position.endswith("front") else speed - vx) / KMH
    return speed, gap + max(0.0, closing) * random.uniform(1, 6)


def _within(value: float, low: float, high: float) -> float:
    return max(low, min(high, value))
