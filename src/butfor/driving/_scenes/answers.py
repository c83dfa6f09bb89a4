"""What a planner answers: its reasoning, its intention and its trajectory."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

from butfor._core.errors import InputError
from butfor.driving._scenes.scene import Omit, Point, Scene, read_points, write_points

KEEP, LEFT, RIGHT = 0, 1, 2
INTENTIONS = ("Keep lane", "Left lane change", "Right lane change")
SIDEWAYS = (0, 1, -1)
"""For each intention, the sign of its move along y."""
FUTURE_TIMES = (1.0, 2.0, 3.0, 4.0)

BEHAVIOURS = (
    "Normal Keep lane.",
    "Following and Keep lane.",
    "Change to the left lane for overtaking.",
    "Change left to the fast lane.",
    "Irregular left lane changes.",
    "Change to the right lane for overtaking.",
    "Change right to the slow lane.",
    "Irregular right lane changes.",
)
BEHAVIOUR_LEAD = "  - Potential behavior: "
DECISION_LEAD = 'Intention: "'
"""The text that comes just before the digit of the decision."""
TRAJECTORY_LEAD = 'Trajectory: "['

_NOTABLE_VY, _NOTABLE_AX = 1.5, 1.0
"""The reasoning quotes a value from this size on, which sets it apart from ordinary driving."""
_INTENTION = re.compile(r"Intention\s*:\s*\"?\s*([012])(?![\d.])")
_TRAJECTORY = re.compile(r"Trajectory\s*:\s*\"?\s*\[([^\]]*)\]")


@dataclass(frozen=True)
class Record:
    """A scene with what its driver did.

    Attributes:
        scene: The scene.
        intention: 0 keeps the lane, 1 changes left and 2 changes right. None if it is not known.
        trajectory: The `(x, y)` positions after 1, 2, 3 and 4 seconds. None if they are not known.
        reasoning: The lines of thought that come before the answer.
        id: The file's `data_id`, or else the position in the file, counted from 0.
        system: The system message that came with the scene.

    Example:
        >>> from butfor import driving
        >>> record = driving.generate_scenes(1)[0]
        >>> record.intention, record.trajectory[-1]
        (2, (138.31, -2.26))
    """

    scene: Scene
    intention: int | None = None
    trajectory: tuple[Point, ...] | None = None
    reasoning: str = ""
    id: int | str | None = None
    system: str | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Plan:
    """A planner's answer.

    Attributes:
        intention: 0 keeps the lane, 1 changes left and 2 changes right. None if it is unreadable.
        trajectory: The `(x, y)` positions after 1, 2, 3 and 4 seconds. None if they are unreadable.
        text: The whole answer, with its reasoning.
        forced: Where the planner's own answer could not be read, the part from which its decoding
            was held to the form of an answer: "intention" or "trajectory". Otherwise None.

    Example:
        >>> from butfor import driving
        >>> plan = driving.Plan(0, ((30, 0), (60, 0), (90, 0), (120, 0)), text="")
        >>> driving.is_consistent(plan.intention, plan.trajectory)
        True
    """

    intention: int | None
    trajectory: tuple[Point, ...] | None
    text: str
    forced: Literal["intention", "trajectory"] | None = None

    @classmethod
    def parse(cls, text: str) -> "Plan":
        """Read an answer, however badly formed.

        Args:
            text: What a planner wrote.

        Returns:
            The plan, with None for what cannot be read.

        Example:
            >>> from butfor import driving
            >>> plan = driving.Plan.parse('Intention: "1: Left lane change". Trajectory: unsure')
            >>> plan.intention, plan.trajectory
            (1, None)
        """
        trajectory = None
        with suppress(InputError):
            trajectory = read_trajectory(text)
        return cls(read_intention(text), trajectory, text)


def read_intention(answer: str) -> int | None:
    match = _INTENTION.search(answer)
    return int(match[1]) if match else None


def before_intention(answer: str) -> str | None:
    """What leads up to the line of the intention, readable or not; None if it never comes."""
    if match := _INTENTION.search(answer):
        return answer[: match.start()]
    before, found, _ = answer.partition(DECISION_LEAD)
    return before if found else None


def read_trajectory(answer: str) -> tuple[Point, ...]:
    match = _TRAJECTORY.search(answer)
    if not match:
        raise InputError('The answer has no line such as Trajectory: "[(29.20,-0.98), ...]".')
    points = read_points(match[1], "trajectory")
    if len(points) != len(FUTURE_TIMES):
        raise InputError(f"The trajectory has {len(points)} points, not one for each of 4 seconds.")
    return points


def read_reasoning(answer: str) -> str:
    """The lines between `Thought:` and `Final Answer:`."""
    thought, found, _ = answer.partition("Final Answer:")
    return thought.split("Thought:")[-1].strip("\n").rstrip() if found else ""


def write_answer(reasoning: str, intention: int, trajectory: tuple[Point, ...]) -> str:
    """An answer as in Figure 9."""
    return (
        f"Thought:\n{reasoning}\nFinal Answer:\n"
        f'  - {DECISION_LEAD}{intention}: {INTENTIONS[intention]}"\n'
        f'  - {TRAJECTORY_LEAD}{write_points(trajectory)}]"'
    )


def write_reasoning(scene: Scene, intention: int) -> str:
    """The notable features of a scene, and the behaviour that the intention amounts to."""
    lines = []
    if abs(scene.vy) > _NOTABLE_VY:
        lines.append(f"  - Notable features: vy={scene.vy:.2f}")
    if abs(scene.ax) > _NOTABLE_AX:
        lines.append(f"  - Notable features: ax={scene.ax:.2f}")
    fronts = {"Front side": True, "Left front": scene.lane != "left"}
    fronts["Right front"] = scene.lane != "right"
    for position in filter(fronts.get, fronts):
        state = "block" if is_blocked(scene, position) else "free"
        lines.append(f"  - Notable feature: {position} is {state}.")
    return "\n".join([*lines, BEHAVIOUR_LEAD + behaviour(scene, intention)])


def without_features(reasoning: str, omit: Omit | None) -> str:
    """The reasoning, less the lines that quote a feature which the planner is not shown."""
    hidden = {None: (), "lateral": ("vy", "ay"), "kinematics": ("vx", "vy", "ax", "ay")}[omit]
    lines = reasoning.split("\n")
    return "\n".join(
        line for line in lines if not any(re.search(rf"\b{name}\s*=", line) for name in hidden)
    )


def is_blocked(scene: Scene, position: str) -> bool:
    """Whether a slower vehicle is in that position."""
    return any(other.position == position and other.speed < scene.vx for other in scene.neighbours)


def behaviour(scene: Scene, intention: int) -> str:
    blocked = is_blocked(scene, "Front side")
    if intention == KEEP:
        return BEHAVIOURS[blocked]
    overtaking, to_own_lane, irregular = BEHAVIOURS[2:5] if intention == LEFT else BEHAVIOURS[5:]
    if blocked:
        return overtaking
    return to_own_lane if SIDEWAYS[intention] * scene.ax > _NOTABLE_AX else irregular
