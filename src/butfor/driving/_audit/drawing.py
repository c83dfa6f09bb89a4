"""A scene from above, before and after an edit (Figures 1 and 14), as SVG."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from butfor._report.html import environment
from butfor.driving._scenes.answers import FUTURE_TIMES, INTENTIONS, Plan
from butfor.driving._scenes.safety import LANE_WIDTH, SIZES, Impact, lane_offset, place, position_at
from butfor.driving._scenes.scene import KMH, Point, Scene

TEMPLATES = Path(__file__).with_name("templates")

_WIDTH, _TITLE, _SCALE_BAR = 900, 24, 26
"""In pixels: the width of a report's column, and a line of text each."""
_PIXELS_ACROSS = 9.0
"""A metre across the road. It is drawn wider than a metre along it, or lanes would be slivers."""
_ALWAYS_IN_VIEW = 45.0
"""Metres behind the vehicle. Neighbours further off are named at the edge."""
_BEHIND, _AHEAD = 15, 25
"""Metres of road around all that is drawn, so that a truck and its label fit."""


class _Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    kind: str
    label: str = ""
    edited: bool = False


@dataclass(frozen=True)
class _View:
    """The stretch of road that both panels show."""

    first: float
    last: float
    top_lane: int
    bottom_lane: int

    @property
    def height(self) -> float:
        return (self.top_lane - self.bottom_lane + 1) * LANE_WIDTH * _PIXELS_ACROSS

    @property
    def pixels_along(self) -> float:
        return _WIDTH / (self.last - self.first)

    def at(self, point: Point) -> Point:
        x, y = point
        down = (self.top_lane + 0.5) * LANE_WIDTH - y
        return round((x - self.first) * self.pixels_along, 1), round(down * _PIXELS_ACROSS, 1)

    def box(self, centre: Point, size: tuple[float, float], kind: str) -> _Box:
        (x, y), (width, length) = self.at(centre), size
        along, across = round(length * self.pixels_along, 1), round(width * _PIXELS_ACROSS, 1)
        return _Box(x, y, along, across, kind)


@dataclass(frozen=True)
class _Panel:
    """All in pixels. Boxes are placed by their centres."""

    title: str
    vehicles: list[_Box]
    later: list[_Box]
    """The vehicle, and the neighbour that is hit, at the moment of impact."""
    trails: list[tuple[Point, Point]]
    far: list[tuple[Point, str]]
    path: list[Point]
    former_path: list[Point]
    impact: Point | None


def draw(
    before: Scene, plan: Plan, after: Scene | None, new_plan: Plan | None, impact: Impact | None
) -> str:
    """Both panels show the same stretch of road and the same later moment."""
    view = _view([before, after or before], [plan, new_plan or plan], impact)
    panels = [_panel(view, f"Before: {_outcome(plan, None)}", before, plan, impact)]
    if after and new_plan:
        title = f"After: {_outcome(new_plan, impact)}"
        panels.append(_panel(view, title, after, new_plan, impact, (before, plan)))
    lane = LANE_WIDTH * _PIXELS_ACROSS
    drawing = environment(TEMPLATES).get_template("scene.svg")
    return drawing.render(
        panels=panels,
        width=_WIDTH,
        title_height=_TITLE,
        road_height=view.height,
        height=len(panels) * (_TITLE + view.height) + _SCALE_BAR,
        markings=[lane * step for step in range(1, view.top_lane - view.bottom_lane + 1)],
        twenty_metres=round(20 * view.pixels_along, 1),
        moment=f"{_moment(impact):g}",
    )


def _view(scenes: list[Scene], plans: list[Plan], impact: Impact | None) -> _View:
    road = scenes[0]
    # A scene does not say which of four lanes' middle two it is in, so only the near ones show.
    top = {"left": 0, "middle": 1, "right": road.lanes - 1}[road.lane]
    bottom = -1 if road.lane == "middle" else top - road.lanes + 1
    sides = [lane_offset(other.position) for scene in scenes for other in scene.neighbours]
    reach = [x for plan in plans for x, _ in plan.trajectory or ()]
    reach += [place(scene.neighbours[impact.neighbour])[0] for scene in scenes if impact]
    first = min(-_ALWAYS_IN_VIEW, min([0, *reach]) - _BEHIND)
    last = max([_ALWAYS_IN_VIEW, *reach]) + _AHEAD
    return _View(first, last, max([top, *sides]), min([bottom, *sides]))


def _panel(
    view: _View,
    title: str,
    scene: Scene,
    plan: Plan,
    impact: Impact | None,
    former: tuple[Scene, Plan] | None = None,
) -> _Panel:
    size, time = (scene.width, scene.length), _moment(impact)
    unedited = former[0] if former else scene
    edited = replace(scene, neighbours=unedited.neighbours) != unedited
    ego = view.box((0, 0), size, "ego")._replace(label=f"{scene.vx:.0f}", edited=edited)
    later = [view.box(position_at(plan.trajectory, time), size, "ego")] if plan.trajectory else []
    near, trails, far = [], [], []
    for index, (other, was) in enumerate(zip(scene.neighbours, unedited.neighbours, strict=True)):
        (x, y), label = place(other), f"{other.type} at {other.distance:.0f} m"
        if x <= view.first:
            far.append((view.at((view.first, y)), f"← {label}"))
        elif x >= view.last:
            far.append((view.at((view.last, y)), f"{label} →"))
        else:
            box = view.box((x, y), SIZES[other.type], other.type)
            near.append(box._replace(label=f"{other.speed:.0f}", edited=other != was))
            if impact is None or index == impact.neighbour:
                moved = (x + other.speed / KMH * time, y)
                later.append(view.box(moved, SIZES[other.type], other.type))
                trails.append((box[:2], later[-1][:2]))
    return _Panel(
        title=title,
        vehicles=[*near, ego],
        later=later,
        trails=trails,
        far=far,
        path=_path(view, plan),
        former_path=_path(view, former[1]) if former else [],
        impact=view.at(impact.point) if impact and former else None,
    )


def _path(view: _View, plan: Plan) -> list[Point]:
    return [view.at(point) for point in [(0.0, 0.0), *plan.trajectory]] if plan.trajectory else []


def _moment(impact: Impact | None) -> float:
    return impact.time if impact else FUTURE_TIMES[-1]


def _outcome(plan: Plan, impact: Impact | None) -> str:
    if plan.intention is None or plan.trajectory is None:
        return "the answer is unreadable"
    ending = f"collision at {impact.time:g} s" if impact else "no collision"
    return f"{INTENTIONS[plan.intention].lower()}, {ending}"
