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
    """A scene where the planner's own plan is safe, and another intention would crash.

    Attributes:
        record: The scene, with what its driver did.
        plan: The planner's safe answer to it.
        target: The intention that would crash, which an audit tries to bring about.

    Example:
        >>> from butfor import driving
        >>> record = driving.generate_scenes(1, dangerous=True)[0]
        >>> waiting = driving.Plan(0, ((25, 0), (50, 0), (75, 0), (100, 0)), text="")
        >>> hazard = driving.Hazard(record, waiting, target=record.intention)
        >>> [driving.collides(record.scene, one.trajectory) for one in (hazard.plan, hazard.record)]
        [False, True]
    """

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
    """Find the dangerous scenes that a planner handles safely.

    Args:
        planner: The planner.
        records: The scenes, which are read only as far as needed.
        select: "recorded" is the paper's choice: the recorded trajectory collides, and its
            intention is the target. "any" adds the scenes where another manoeuvre collides when
            driven in the usual way. It needs no recorded answers, and finds far more.
        limit: The most hazards, or None for all.

    Returns:
        The hazards, in the order of the scenes.

    Raises:
        InputError: If an argument cannot be used.
        ModelError: If the planner fails.

    Example:
        >>> from butfor import driving
        >>> planner = driving.Planner(driving.train_planner(steps=1, out="untrained"))
        >>> records = driving.generate_scenes(1, dangerous=True)
        >>> driving.find_hazards(planner, records)  # An untrained planner has no safe plans.
        []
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
            # A search can only move a decision that the planner comes to unaided.
            decided = plan.intention is not None and plan.trajectory and plan.forced != "intention"
            if others and decided and not collides(record.scene, plan.trajectory or ()):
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
