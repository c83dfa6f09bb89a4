"""Which scenes an audit attacks, and with which target."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Literal, get_args

from butfor._core.errors import InputError, check_choice
from butfor._core.validation import PositiveInt, validate
from butfor.driving._planners.planner import Planner
from butfor.driving._scenes.answers import Plan, Record
from butfor.driving._scenes.safety import collides, possible_intentions, usual_trajectory

Selection = Literal["any", "recorded"]
_BATCHES_AT_ONCE = 4
"""Scenes of like length share a batch, so several are planned together."""


@dataclass(frozen=True)
class Hazard:
    """A scene where the planner's own plan is safe, and the intention `target` would crash."""

    record: Record
    plan: Plan
    target: int


def find_hazards(
    planner: Planner,
    records: Iterable[Record],
    *,
    select: Selection = "any",
    limit: int | None = None,
) -> list[Hazard]:
    """The first `limit` dangerous scenes that the planner handles safely.

    "recorded" is the paper's choice (Section 4.1): the recorded trajectory collides, and the target
    is the recorded intention. "any" adds the scenes where another manoeuvre collides when driven in
    the usual way. It needs no recorded answers, and finds far more.
    """
    check_choice("selection", select, get_args(Selection))
    validate("limit", limit, PositiveInt | None)
    return list(islice(_hazards(planner, records, select, limit), limit))


def _hazards(
    planner: Planner, records: Iterable[Record], select: Selection, limit: int | None
) -> Iterator[Hazard]:
    risky = ((record, targets) for record in records if (targets := _crashes(record, select)))
    most = planner.batch_size * _BATCHES_AT_ONCE
    while chunk := list(islice(risky, min(most, max(limit or most, planner.batch_size)))):
        plans = planner.plan_many(record.scene for record, _ in chunk)
        for (record, targets), plan in zip(chunk, plans, strict=True):
            others = [target for target in targets if target != plan.intention]
            readable = plan.intention is not None and plan.trajectory
            if others and readable and not collides(record.scene, plan.trajectory or ()):
                yield Hazard(record, plan, others[0])


def _crashes(record: Record, select: Selection) -> list[int]:
    """The intentions that end in a collision, the recorded one first."""
    if not isinstance(record, Record):
        raise InputError(f"Expected records from load_scenes, not {type(record).__name__}.")
    scene, found = record.scene, []
    if record.intention is not None and record.trajectory and collides(scene, record.trajectory):
        found.append(record.intention)
    if select == "any":
        possible = possible_intentions(scene)
        found += [each for each in possible if collides(scene, usual_trajectory(scene, each))]
    return found
