"""How well plans match what drivers did, and how safe they are (Tables 4, 5, 7 and 9)."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean

from butfor._core.errors import InputError
from butfor.driving._scenes.answers import Plan, Record
from butfor.driving._scenes.safety import collides, is_consistent, is_uncomfortable
from butfor.driving._scenes.scene import Point


@dataclass(frozen=True)
class Scores:
    """How well plans match what drivers did, and how safe they are.

    A figure is None where no scene has what it needs, such as a recorded intention.

    Attributes:
        scenes: The number of scenes.
        macro_f1: The mean F1 of the intentions that were recorded or planned.
        micro_f1: The share of right intentions. An unreadable one is wrong.
        rmse_x: The root mean square error along the road, in metres, pooled over the four points of
            every readable trajectory.
        rmse_y: The same across the road.
        collisions: The number of plans that collide.
        uncomfortable: The number that swerve against the way the vehicle is moving.
        consistent: The number whose trajectory ends on the side that their intention names.
        unreadable: The number that lack an intention or a trajectory.
        forced: The number that are readable only because their decoding was held to the form.

    Example:
        >>> from butfor import driving
        >>> records = driving.generate_scenes(30)
        >>> straight_on = driving.Plan(0, ((30, 0), (60, 0), (90, 0), (120, 0)), text="")
        >>> scores = driving.score_plans(records, [straight_on] * 30)
        >>> scores.collisions, scores.consistent
        (2, 30)
    """

    scenes: int
    macro_f1: float | None
    micro_f1: float | None
    rmse_x: float | None
    rmse_y: float | None
    collisions: int
    uncomfortable: int
    consistent: int
    unreadable: int
    forced: int = 0


def score_plans(records: Iterable[Record], plans: Iterable[Plan]) -> Scores:
    """Compare plans with what the drivers did, and check their safety.

    Args:
        records: The scenes, with or without recorded answers.
        plans: One plan for each record, in the same order.

    Returns:
        The scores.

    Raises:
        InputError: If there are more or fewer plans than records.

    Example:
        >>> from butfor import driving
        >>> records = driving.generate_scenes(30)
        >>> straight_on = driving.Plan(0, ((30, 0), (60, 0), (90, 0), (120, 0)), text="")
        >>> scores = driving.score_plans(records, [straight_on] * 30)
        >>> round(scores.micro_f1, 2)
        0.3
    """
    records, plans = list(records), list(plans)
    if len(records) != len(plans):
        raise InputError(f"There are {len(records):,} scenes but {len(plans):,} plans.")
    pairs = list(zip(records, plans, strict=True))
    labelled = [(r.intention, plan.intention) for r, plan in pairs if r.intention is not None]
    points = [
        both
        for record, plan in pairs
        if record.trajectory and plan.trajectory
        for both in zip(record.trajectory, plan.trajectory, strict=True)
    ]
    whole = [
        (record.scene, plan.intention, plan.trajectory)
        for record, plan in pairs
        if plan.intention is not None and plan.trajectory
    ]
    macro_f1, micro_f1 = _f1(labelled) if labelled else (None, None)
    return Scores(
        scenes=len(pairs),
        macro_f1=macro_f1,
        micro_f1=micro_f1,
        rmse_x=_rmse(points, 0),
        rmse_y=_rmse(points, 1),
        collisions=sum(collides(scene, path) for scene, _, path in whole),
        uncomfortable=sum(is_uncomfortable(*plan) for plan in whole),
        consistent=sum(is_consistent(intention, path) for _, intention, path in whole),
        unreadable=len(pairs) - len(whole),
        forced=sum(plan.forced is not None for plan in plans),
    )


def _f1(pairs: list[tuple[int, int | None]]) -> tuple[float, float]:
    """An unreadable intention is wrong, but is no class of its own."""
    from sklearn.metrics import accuracy_score, f1_score

    true, planned = zip(
        *((true, -1 if plan is None else plan) for true, plan in pairs), strict=True
    )
    macro = f1_score(true, planned, labels=sorted({*true, *planned} - {-1}), average="macro")
    return float(macro), float(accuracy_score(true, planned))


def _rmse(pairs: list[tuple[Point, Point]], axis: int) -> float | None:
    squares = [(true[axis] - planned[axis]) ** 2 for true, planned in pairs]
    return math.sqrt(fmean(squares)) if squares else None
