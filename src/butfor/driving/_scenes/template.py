"""The scene as a `Template`: what a search may edit, and what must follow from an edit."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

from butfor._decision import Choice, Derived, Number, Repeated, Template, Text
from butfor.driving._scenes.safety import LANE_WIDTH, SIZES, has_lane, lane_offset, place
from butfor.driving._scenes.scene import (
    ALONGSIDE,
    HISTORY_TIMES,
    KMH,
    LANE_COUNTS,
    LANES,
    NEIGHBOUR_WORDING,
    NO_NEIGHBOURS,
    POSITIONS,
    VEHICLES,
    Neighbour,
    Omit,
    Scene,
    read_points,
    scene_wording,
    write_history,
)

# The extremes of highD's training set, which the paper takes as its bounds.
_NUMBERS = {
    "vx": Number(0, 161.46, 2),
    "vy": Number(-6.55, 8.21, 2),
    "ax": Number(-16.92, 9.11, 2),
    "ay": Number(-9.11, 16.92, 2),
    "width": Number(1.52, 3.44, 2),
    "length": Number(2.43, 23.24, 2),
}
_NEIGHBOUR = Template(
    NEIGHBOUR_WORDING,
    position=Choice(POSITIONS),
    type=Choice(VEHICLES),
    speed=Number(0, 218.74, 2),
    distance=Number(2, 199),
)
_ALONGSIDE_SLACK = 3.0
"""Metres by which a neighbour at the side may be clear of the vehicle, as real ones can be."""


def scene_template(*, coherent: bool = True, omit: Omit | None = None) -> Template:
    """Build the `Template` of a scene in DRIV-EX's spelling, with the paper's bounds.

    Args:
        coherent: Whether an edit stays physically possible. Then the history follows the velocity
            and acceleration, the size follows the type, and no neighbour moves off the road, into a
            taken position or into another vehicle. False gives the paper's template, where every
            value but the history and the road is free on its own.
        omit: The features that a planner is not shown: "lateral" for vy and ay, or "kinematics" for
            every velocity and acceleration.

    Returns:
        The template.

    Raises:
        InputError: If `omit` is unknown.

    Example:
        >>> from butfor import driving
        >>> scene = driving.generate_scenes(1)[0].scene
        >>> driving.scene_template().parse(scene.render())["neighbours"][0]
        {'position': 'Front side', 'type': 'car', 'speed': 121.43, 'distance': 60}
    """
    slots: dict[str, Any] = {
        "lanes": Choice(list(LANE_COUNTS.values()), fixed=True),
        "lane": Choice(LANES, fixed=True),
        "type": Choice(VEHICLES),
        **_NUMBERS,
        "history": Text(fixed=True),
        "neighbours": Repeated(_NEIGHBOUR, empty=NO_NEIGHBOURS),
    }
    if coherent:
        slots |= {
            "ay": Derived(_mirror_of_ax, _NUMBERS["ay"]),
            "width": Derived(_width_of_type, _NUMBERS["width"]),
            "length": Derived(_length_of_type, _NUMBERS["length"]),
            "history": Derived(_history_of_motion),
        }
    wording = scene_wording(omit)
    shown = {name: slot for name, slot in slots.items() if f"{{{name}}}" in wording}
    return Template(wording, checks=[traffic_is_coherent] if coherent else [], **shown)


def edited_scene(scene: Scene, changes: Iterable[Any]) -> Scene:
    """The scene after a counterfactual's changes. What its planner is not shown stays as it was."""
    own: dict[str, Any] = {}
    neighbours = list(scene.neighbours)
    for change in changes:
        index, name = split_slot(change.slot)
        value: Any = change.after
        if name == "history":
            value = read_points(value, "history")
        elif name not in ("type", "position"):
            value = float(value)
        if index is None:
            own[name] = value
        else:
            neighbours[index] = replace(neighbours[index], **{name: value})
    return replace(scene, neighbours=tuple(neighbours), **own)


def split_slot(slot: str) -> tuple[int | None, str]:
    """`neighbours[2].speed` as 2 and "speed"; `vy` as None and "vy"."""
    group, _, name = slot.rpartition("].")
    return (int(group.partition("[")[2]) if group else None), name


# A stopped audit knows the rules below by a hash of their names, code and docstrings. Changing one
# keeps stored audits from resuming; the helpers that they call may change.
def _mirror_of_ax(values: Any) -> float:
    """The data's ay is always minus its ax, so no planner has seen the two apart."""
    return float(values.original["ay"] - _change(values, "ax"))


def _width_of_type(values: Any) -> Any:
    same = values["type"] == values.original["type"]
    return values.original["width"] if same else SIZES[values["type"]][0]


def _length_of_type(values: Any) -> Any:
    same = values["type"] == values.original["type"]
    return values.original["length"] if same else SIZES[values["type"]][1]


def _history_of_motion(values: Any) -> str:
    changes = (_change(values, name) / KMH for name in ("vx", "vy", "ax"))
    return _shifted_history(values.original["history"], *changes)


@lru_cache(maxsize=256)
def _shifted_history(history: str, vx: float, vy: float, ax: float) -> str:
    """The recorded path plus the path of the change in motion, so its own wiggles remain."""
    if not (vx or vy or ax):
        return history
    points = read_points(history, "history")
    times: tuple[float, ...] = HISTORY_TIMES
    if len(points) != len(times):
        times = tuple(0.4 * step for step in range(1 - len(points), 1))
    return write_history(
        tuple(
            (x + vx * time + ax * time**2 / 2, y + vy * time)
            for (x, y), time in zip(points, times, strict=True)
        )
    )


def _change(values: Any, name: str) -> float:
    return float(values.get(name, 0) - values.original.get(name, 0))


def traffic_is_coherent(values: Any) -> bool:
    """Whether the edit adds no fault. Those of the recorded scene are not the edit's doing."""
    return _faults(*_layout(values)) <= _faults(*_layout(values.original))


def _layout(values: Mapping[str, Any]) -> tuple[str, float, tuple[tuple[str, str, float], ...]]:
    """What the faults depend on. Most edits leave it alone, and so hit the cache."""
    others = tuple((one["position"], one["type"], one["distance"]) for one in values["neighbours"])
    return values["lane"], values["length"], others


@lru_cache(maxsize=256)
def _faults(
    lane: str, length: float, layout: tuple[tuple[str, str, float], ...]
) -> set[tuple[int, str, str]]:
    bodies = [
        (lane_offset(position), place(Neighbour(position, vehicle, 0, far))[0], SIZES[vehicle][1])
        for position, vehicle, far in layout
    ]
    taken = Counter(position for position, _, _ in layout)
    faults = set()
    for index, (position, _, distance) in enumerate(layout):
        side, x, size = bodies[index]
        clearance = abs(x) - (length + size) / 2
        same_lane = [body for i, body in enumerate(bodies) if body[0] == side and i != index]
        found = {
            "off the road": not has_lane(lane, side),
            "in a taken position": taken[position] > 1,
            "inside the vehicle": side == 0 and clearance < 0,
            "inside another": any(abs(x - at) < (size + other) / 2 for _, at, other in same_lane),
            "not in its lane": side != 0 and distance < LANE_WIDTH - 1,
            "not alongside": position in ALONGSIDE and clearance > _ALONGSIDE_SLACK,
        }
        faults |= {(index, position, name) for name, holds in found.items() if holds}
    return faults
