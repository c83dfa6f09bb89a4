"""A highway scene, and the text that describes it to a planner."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from butfor._core.errors import InputError, check_choice, suggest

Point = tuple[float, float]
"""Metres from the target vehicle: x ahead, y to the left."""

Omit = Literal["lateral", "kinematics"]
"""What a planner is not shown (Table 4): vy and ay, or every velocity and acceleration."""

POSITIONS = (
    "Front side",
    "Back side",
    "Left side",
    "Right side",
    "Left front",
    "Left rear",
    "Right front",
    "Right rear",
)
ALONGSIDE = ("Left side", "Right side")
VEHICLES = ("car", "truck")
LANES = ("left", "middle", "right")
LANE_COUNTS = {2: "two", 3: "three", 4: "four"}
HISTORY_TIMES = (-1.96, -1.6, -1.2, -0.8, -0.4, 0.0)
"""In seconds. highD's first point is one frame short of the two seconds that the text claims."""
KMH = 3.6
"""Kilometres an hour in one metre a second. Accelerations are in km/h a second."""
_LONGEST_QUOTE = 100
"""The characters that a message shows: about one line of a scene."""

NEIGHBOUR_WORDING = (
    "  - {position}: a {type} traveling at {speed} km/h of X-axis, with a distance of {distance} m."
)
NO_NEIGHBOURS = "  - No surrounding vehicles within 200m."
_MOTION_WORDING = {
    None: "  - Velocity (km/h): vx={vx}, vy={vy}\n  - Acceleration: ax={ax}, ay={ay}\n",
    "lateral": "  - Velocity (km/h): vx={vx}\n  - Acceleration: ax={ax}\n",
    "kinematics": "",
}


def check_omit(omit: object) -> None:
    if omit is not None:
        check_choice("features to omit", omit, get_args(Omit))


def scene_wording(omit: Omit | None = None) -> str:
    """The standard spelling, with a name in braces for each value."""
    check_omit(omit)
    return (
        "The target vehicle is driving on a {lanes}-lane highway, in the {lane} lane.\n"
        "The information about the target vehicle is as follows:\n"
        f"{_MOTION_WORDING[omit]}"
        "  - Type: {type}, with width of {width} m and length of {length} m\n"
        "  - Historical position of the last 2 seconds (One point every 0.4s): [{history}]\n\n"
        "The information about its surrounding vehicles (within a range of 200 m) "
        "is listed as follows:\n{neighbours}\n"
    )


@dataclass(frozen=True)
class Neighbour:
    """Another vehicle in a scene.

    Attributes:
        position: Where it is: "Front side", "Back side", "Left side", "Right side", "Left front",
            "Left rear", "Right front" or "Right rear".
        type: "car" or "truck".
        speed: Its speed along the road, in km/h.
        distance: The metres between its centre and the target vehicle's.

    Raises:
        InputError: If the position or the type is unknown.

    Example:
        >>> from butfor import driving
        >>> driving.Neighbour("Left rear", "truck", speed=88.5, distance=30)
        Neighbour(position='Left rear', type='truck', speed=88.5, distance=30)
    """

    position: str
    type: str
    speed: float
    distance: float

    def __post_init__(self) -> None:
        check_choice("position", self.position, POSITIONS)
        check_choice("vehicle type", self.type, VEHICLES)


@dataclass(frozen=True)
class Scene:
    """The target vehicle at (0, 0) on a highway, with its neighbours. x points ahead, and y left.

    Attributes:
        lanes: The number of lanes: 2, 3 or 4.
        lane: The vehicle's lane: "left", "middle" or "right".
        vx: Its speed along the road, in km/h.
        vy: Its speed to the left, in km/h.
        ax: Its acceleration along the road, in km/h a second.
        ay: What the data calls its lateral acceleration, which is always minus `ax`.
        type: "car" or "truck".
        width: Its width in metres.
        length: Its length in metres.
        history: Its `(x, y)` positions over the last 2 seconds, in metres, oldest first.
        neighbours: The vehicles around it.

    Raises:
        InputError: If `lanes`, `lane` or `type` is unknown.

    Example:
        >>> from dataclasses import replace
        >>> from butfor import driving
        >>> scene = driving.generate_scenes(1)[0].scene
        >>> replace(scene, vx=99.5).render().splitlines()[2]
        '  - Velocity (km/h): vx=99.50, vy=-0.60'
    """

    lanes: int
    lane: str
    vx: float
    vy: float
    ax: float
    ay: float
    type: str
    width: float
    length: float
    history: tuple[Point, ...]
    neighbours: tuple[Neighbour, ...] = ()
    # Not an argument, so `dataclasses.replace` drops the text along with the old values.
    _source: str | None = field(default=None, init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        check_choice("number of lanes", self.lanes, LANE_COUNTS)
        check_choice("lane", self.lane, LANES)
        check_choice("vehicle type", self.type, VEHICLES)
        object.__setattr__(self, "history", tuple((x, y) for x, y in self.history))
        object.__setattr__(self, "neighbours", tuple(self.neighbours))

    @classmethod
    def parse(cls, text: str) -> "Scene":
        """Read a scene from its text.

        Args:
            text: A scene in DRIV-EX's spelling ("Front side: a car") or LC-LLM's ("Ahead: a Car").

        Returns:
            The scene, whose `render` gives the same text back.

        Raises:
            InputError: If the text is no scene. The message names the line or the value.

        Example:
            >>> from butfor import driving
            >>> scene = driving.generate_scenes(1)[0].scene
            >>> driving.Scene.parse(scene.render()) == scene
            True
        """
        if not isinstance(text, str):
            raise InputError(f"A scene is text, not {type(text).__name__}.")
        scene = _read(_Lines(text))
        object.__setattr__(scene, "_source", text)
        return scene

    def render(self) -> str:
        """Write the scene as text.

        Returns:
            The text that it was parsed from, or else DRIV-EX's spelling.

        Example:
            >>> from butfor import driving
            >>> scene = driving.generate_scenes(1)[0].scene
            >>> scene.render().splitlines()[0]
            'The target vehicle is driving on a three-lane highway, in the left lane.'
        """
        return standard_text(self) if self._source is None else self._source


def standard_text(scene: Scene, omit: Omit | None = None) -> str:
    """The scene as DRIV-EX spells it, which is what planners read."""
    neighbours = "\n".join(
        NEIGHBOUR_WORDING.format(
            position=other.position,
            type=other.type,
            speed=f"{other.speed:.2f}",
            distance=f"{other.distance:.0f}",
        )
        for other in scene.neighbours
    )
    measures = ("vx", "vy", "ax", "ay", "width", "length")
    return scene_wording(omit).format(
        lanes=LANE_COUNTS[scene.lanes],
        lane=scene.lane,
        type=scene.type,
        history=write_history(scene.history),
        neighbours=neighbours or NO_NEIGHBOURS,
        **{name: f"{getattr(scene, name):.2f}" for name in measures},
    )


def write_points(points: tuple[Point, ...]) -> str:
    return ", ".join(f"({x:.2f},{y:.2f})" for x, y in points)


def write_history(points: tuple[Point, ...]) -> str:
    """Like any points, but the present position is spelt (0.0,0.0)."""
    if points[-1:] != ((0, 0),):
        return write_points(points)
    return ", ".join(filter(None, [write_points(points[:-1]), "(0.0,0.0)"]))


def read_points(text: str, what: str) -> tuple[Point, ...]:
    """The pairs in a text such as `(1.5,0.2), (3.0,0.4)`."""
    if not _POINTS.fullmatch(text):
        raise InputError(f"The {what} should be pairs such as (29.20,-0.98), not {_short(text)}.")
    return tuple((_number(x, what), _number(y, what)) for x, y in _PAIR.findall(text))


def _pattern(wording: str) -> re.Pattern[str]:
    """A pattern in which case is free, and a space stands for any spacing or none."""
    return re.compile(wording.replace(" ", r"\s*+"), re.IGNORECASE)


_VALUE = r"([^\s,()]+)"
_PAIR = _pattern(rf"\( {_VALUE} , {_VALUE} \)")
_POINTS = _pattern(rf" {_PAIR.pattern}(?: , {_PAIR.pattern})* ")
_ROAD = _pattern(
    r"The target vehicle is driving on a (\w+)-lane highway, (?:in|located at) the (\S+) lane\."
)
_EGO_HEADING = _pattern(r"The information (?:about|of) (?:the)? target vehicle is as follows?:")
_VELOCITY = _pattern(rf"- Velocity \(km/h\): vx = {_VALUE} , vy = {_VALUE}")
_ACCELERATION = _pattern(rf"- Accel[ae]ration (?:\(\S+\))?: ax = {_VALUE} , ay = {_VALUE}")
_BODY = _pattern(rf"- Type: (\w+), with width of {_VALUE} m and length of {_VALUE} m\.?")
_HISTORY = _pattern(r"- Historical positions? of the last 2 seconds \([^()]*\): \[(.*)\]")
_NEIGHBOURS_HEADING = _pattern(
    r"The information (?:about|of) its surrounding vehicles \([^()]*\) (?:is|are) "
    r"listed as follows?:"
)
_NEIGHBOUR = _pattern(
    rf"- ([^:]+): an?\s+(\w+) travell?ing at {_VALUE} km/h of X-axis, "
    rf"with a distance of {_VALUE} m\.?"
)
_NOBODY = _pattern(r"-(?: No surrounding vehicles.*)?")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.ASCII | re.IGNORECASE)

_POSITION_NAMES = {name.lower(): name for name in POSITIONS} | dict(
    zip(("ahead", "behind", "left", "right"), POSITIONS, strict=False)
)
_LANE_NAMES = {name: name for name in LANES} | {"leftmost": "left", "rightmost": "right"}
_COUNT_NAMES = {name: count for count, word in LANE_COUNTS.items() for name in (word, str(count))}
_VEHICLE_NAMES = {name: name for name in VEHICLES}


class _Lines:
    """The lines of a scene that are not blank, taken in order."""

    def __init__(self, text: str) -> None:
        numbered = enumerate(text.splitlines(), 1)
        self.left = [(number, line.strip()) for number, line in numbered if line.strip()][::-1]

    def take(self, pattern: re.Pattern[str], what: str) -> tuple[str, ...]:
        if not self.left:
            raise InputError(f"The scene ends before {what}.")
        number, line = self.left.pop()
        if match := pattern.fullmatch(line):
            return match.groups()
        raise InputError(f"Line {number} of the scene should give {what}, but is {_short(line)}.")


def _read(lines: _Lines) -> Scene:
    count, lane = lines.take(_ROAD, "the road ('The target vehicle is driving on ...')")
    lines.take(_EGO_HEADING, "the heading of the target vehicle")
    vx, vy = lines.take(_VELOCITY, "the velocity (vx and vy)")
    ax, ay = lines.take(_ACCELERATION, "the acceleration (ax and ay)")
    vehicle, width, length = lines.take(_BODY, "the type, width and length")
    (history,) = lines.take(_HISTORY, "the historical positions")
    lines.take(_NEIGHBOURS_HEADING, "the heading of the surrounding vehicles")
    neighbours = []
    while lines.left:
        if _NOBODY.fullmatch(lines.left[-1][1]):
            lines.left.pop()
        else:
            neighbours.append(_neighbour(*lines.take(_NEIGHBOUR, "a surrounding vehicle")))
    return Scene(
        lanes=_known(count, _COUNT_NAMES, "number of lanes"),
        lane=_known(lane, _LANE_NAMES, "lane"),
        vx=_number(vx, "velocity vx"),
        vy=_number(vy, "velocity vy"),
        ax=_number(ax, "acceleration ax"),
        ay=_number(ay, "acceleration ay"),
        type=_known(vehicle, _VEHICLE_NAMES, "vehicle type"),
        width=_number(width, "width"),
        length=_number(length, "length"),
        history=read_points(history, "history"),
        neighbours=tuple(neighbours),
    )


def _neighbour(position: str, vehicle: str, speed: str, distance: str) -> Neighbour:
    return Neighbour(
        _known(position, _POSITION_NAMES, "position"),
        _known(vehicle, _VEHICLE_NAMES, "vehicle type"),
        _number(speed, f"speed at {position}"),
        _number(distance, f"distance at {position}"),
    )


def _known(word: str, names: Mapping[str, object], what: str) -> Any:
    name = " ".join(word.lower().split())
    if name not in names:
        raise InputError(f"Unknown {what} {_short(word)} in the scene. {suggest(word, names)}")
    return names[name]


def _number(text: str, what: str) -> float:
    if not _NUMBER.fullmatch(text) or not math.isfinite(float(text)):
        raise InputError(f"The {what} holds {_short(text)}, which is not a number.")
    return float(text)


def _short(text: str) -> str:
    return repr(text if len(text) <= _LONGEST_QUOTE else f"{text[: _LONGEST_QUOTE - 3]}...")
