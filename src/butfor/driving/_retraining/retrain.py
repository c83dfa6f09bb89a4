"""The loop: audit, relabel the crashes, train on them, and audit again on other scenes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random
from typing import Any

from butfor._core.errors import InputError
from butfor._core.paths import StrPath
from butfor._core.seeds import derive_seed, fingerprint
from butfor._core.validation import PositiveFloat, PositiveInt, validate
from butfor._models.local.loading import weights_fingerprint
from butfor.driving._audit.audit import Audit, audit
from butfor.driving._planners.planner import Planner
from butfor.driving._planners.scores import Scores, score_plans
from butfor.driving._planners.training import answered
from butfor.driving._retraining.corrections import (
    WAITING_DRIFT,
    Dangerous,
    corrections,
    dangerous_records,
    made_safe,
    twins,
)
from butfor.driving._scenes.answers import Plan, Record
from butfor.driving._scenes.files import save_scenes
from butfor.driving._scenes.safety import collides
from butfor.driving._scenes.template import scene_template

_TEST_SHARE, _MOST_TEST_SCENES = 0.2, 1000
"""A thousand scenes give macro-F1 to within about 0.02."""
_ORDINARY, _CORRECTED, _TWINS = 8, 2, 3
"""The scenes and pairs of each kind in a batch. The ordinary ones keep it changing lane."""
_BEYOND_MARKING = WAITING_DRIFT + 0.2
"""A planner does not write the waiting position to the centimetre."""


@dataclass(frozen=True)
class Retraining:
    """What `retrain` changed, on scenes that it did not train on. Print it for a comparison.

    Attributes:
        folder: The retrained planner, which `Planner` loads.
        learnt: The audit of the training scenes, whose crashes were relabelled.
        before: The audit of the test scenes with the planner as it was.
        after: The audit of the same dangerous scenes with the retrained planner.
        scores_before: The scores on all the test scenes, of the planner as it was.
        scores_after: The same of the retrained planner.
        safe_changes: The test scenes whose driver changes lane, beyond the marking, with no crash.
        needless_waits: In how many of those the plan stops at the marking, before and after. This
            is the price of the caution that was learnt.

    Example:
        >>> from pathlib import Path
        >>> from butfor import driving
        >>> empty, scores = driving.Audit((), {}), driving.score_plans([], [])
        >>> driving.Retraining(Path("safer"), empty, empty, empty, scores, scores).unsafe
        0
    """

    folder: Path
    learnt: Audit
    before: Audit
    after: Audit
    scores_before: Scores
    scores_after: Scores
    safe_changes: int = 0
    needless_waits: tuple[int, int] = (0, 0)

    @property
    def unsafe(self) -> int:
        """The dangerous scenes that `after` lacks, since their unedited plan is no longer safe.

        That plan collides, or chooses the dangerous manoeuvre. Add them to its crashes.
        """
        return len(self.before.findings) - len(self.after.findings)

    def __str__(self) -> str:
        audits, scores = (self.before, self.after), (self.scores_before, self.scores_after)
        rows: list[Sequence[object]] = [
            (f"Of {len(self.before.findings):,} dangerous test scenes", "Before", "After"),
            ("  An edit flips the plan", *(len(one.flips) for one in audits)),
            ("  That edit crashes", *(len(one.crashes) for one in audits)),
            ("  Unsafe with no edit", 0, self.unsafe),
            (f"Of all {self.scores_before.scenes:,} test scenes", "", ""),
            ("  Macro-F1", *(_figure(one.macro_f1, 3) for one in scores)),
            ("  Plans that collide", *(one.collisions for one in scores)),
            ("  RMSE along the road, in m", *(_figure(one.rmse_x, 2) for one in scores)),
            ("  RMSE across it", *(_figure(one.rmse_y, 2) for one in scores)),
            (f"Of {self.safe_changes:,} safe lane changes", "", ""),
            ("  The plan waits needlessly", *self.needless_waits),
        ]
        return "\n".join("{:34}{:>8}{:>8}".format(*row).rstrip() for row in rows)


def retrain(
    planner: Planner,
    records: Iterable[Record],
    out: StrPath,
    *,
    test: Iterable[Record] | None = None,
    limit: int | None = 100,
    steps: int = 1500,
    learning_rate: float | None = None,
    coherent: bool = True,
    seed: int = 0,
    **options: Any,
) -> Retraining:
    """Train a planner on its own crash counterfactuals, each with a safe plan, and audit it again.

    The planner that is given stays as it is. Calling again resumes a stopped run.

    Args:
        planner: The planner, loaded from a folder or by name.
        records: Scenes with answers, to audit and to train on.
        out: The folder for the new `planner`, for `corrections.json`, and for the audits `learnt`,
            `before` and `after`.
        test: The scenes to compare the two planners on, which are left out of the training. By
            default a fifth of `records`, up to 1,000.
        limit: The most dangerous scenes in each audit, or None for all.
        steps: The number of updates, each on 16 scenes, 5 of them with a corrected plan.
        learning_rate: The highest rate. By default 0.002 for a small planner, and 0.0002 for LoRA.
        coherent: Whether an edit stays physically possible, as in `scene_template`.
        seed: Seeds the split, the searches and the training.
        **options: More arguments of `audit`, such as `select`, `method` and `count`.

    Returns:
        The new planner's folder, with the audits and scores before and after.

    Raises:
        InputError: If an argument cannot be used, `out` holds a different run, or the audit finds
            no crash to learn from.
        ModelError: If the planner fails, or the training diverges.

    Example:
        >>> from butfor import driving
        >>> planner = driving.Planner(driving.train_planner(steps=1, out="untrained"))
        >>> try:
        ...     driving.retrain(planner, driving.generate_scenes(5), "safer")
        ... except ValueError as error:
        ...     print(str(error).split(",")[0])
        The audit of 0 dangerous scenes found no crash that a safe plan could replace
    """
    if not isinstance(planner, Planner) or not planner._is_stored:
        raise InputError("Give a Planner from a folder or a name: retraining loads its own copy.")
    validate("steps", steps, PositiveInt)
    validate("learning_rate", learning_rate, PositiveFloat | None)
    from butfor.driving._planners.tuning import tune

    folder, random = Path(out), Random(derive_seed(seed, "retraining"))
    training, held_out = _split(answered(records), test, random)

    def audited(model: Planner, scenes: list[Record], out: Path) -> Audit:
        return audit(model, scenes, limit=limit, coherent=coherent, seed=seed, out=out, **options)

    learnt = audited(planner, training, out=folder / "learnt")
    dangerous = dangerous_records(training)
    corrected = _corrected(planner, learnt, dangerous, steps * _CORRECTED, coherent, random)
    # A driver's own collision would teach the opposite.
    ordinary = list(filter(None, map(made_safe, training)))
    safe = [one for one in training if not collides(one.scene, one.trajectory or ())]
    paired = [one for pair in twins(safe, dangerous, steps * _TWINS, random) for one in pair]

    def batches(step: int) -> list[Record]:
        kinds = (ordinary, _ORDINARY), (corrected, _CORRECTED), (paired, 2 * _TWINS)
        return [one for some, size in kinds for one in _turn(some, step, size)]

    recipe = {
        "planner": weights_fingerprint(planner.model),
        "scenes": fingerprint([repr(one) for one in ordinary + corrected + paired]),
        "steps": steps,
        "learning_rate": learning_rate,
        "seed": seed,
    }
    tune(planner, batches, recipe, folder / "planner")
    taught = enumerate(corrected + paired[1::2])
    system = training[0].system
    save_scenes(
        (replace(one, id=at, system=system) for at, one in taught), folder / "corrections.json"
    )
    retrained = Planner(folder / "planner", batch_size=planner.batch_size, **planner._placement)
    before = audited(planner, held_out, out=folder / "before")
    after = audited(retrained, [one.hazard.record for one in before.findings], out=folder / "after")
    scenes = [record.scene for record in held_out]
    old, new = planner.plan_many(scenes), retrained.plan_many(scenes)
    return Retraining(
        folder / "planner",
        learnt,
        before,
        after,
        score_plans(held_out, old),
        score_plans(held_out, new),
        safe_changes=sum(map(_is_safe_change, held_out)),
        needless_waits=(_needless_waits(held_out, old), _needless_waits(held_out, new)),
    )


def _is_safe_change(record: Record) -> bool:
    if not (record.intention and (path := record.trajectory)):
        return False
    return abs(path[-1][1]) > _BEYOND_MARKING and not collides(record.scene, path)


def _needless_waits(records: Sequence[Record], plans: Sequence[Plan]) -> int:
    return sum(
        plan.intention == record.intention and abs(plan.trajectory[-1][1]) <= _BEYOND_MARKING
        for record, plan in zip(records, plans, strict=True)
        if plan.trajectory and _is_safe_change(record)
    )


def _figure(value: float | None, decimals: int) -> str:
    return "" if value is None else f"{value:.{decimals}f}"


def _split(
    records: list[Record], test: Iterable[Record] | None, random: Random
) -> tuple[list[Record], list[Record]]:
    random.shuffle(records)
    share = min(round(_TEST_SHARE * len(records)), _MOST_TEST_SCENES)
    held_out = records[:share] if test is None else list(test)
    if not held_out or not all(isinstance(one, Record) for one in held_out):
        raise InputError("There are no scenes to test on. Give more records, or some as test.")
    seen = {one.scene for one in held_out}
    if not (training := [one for one in records if one.scene not in seen]):
        raise InputError("Every scene is a test scene, so none is left to train on.")
    return training, held_out


def _corrected(
    planner: Planner,
    learnt: Audit,
    dangerous: Dangerous,
    count: int,
    coherent: bool,
    random: Random,
) -> list[Record]:
    template, crashes = scene_template(coherent=coherent, omit=planner.omit), learnt.crashes
    found = (
        corrections(crashes, dangerous, template, planner.omit, count, random) if crashes else []
    )
    if not found:
        raise InputError(
            f"The audit of {len(learnt.findings):,} dangerous scenes found no crash that a safe "
            "plan could replace, so there is nothing to learn. Try a higher limit or count."
        )
    random.shuffle(found)
    return found


def _turn(records: Sequence[Record], step: int, size: int) -> list[Record]:
    return [records[(step * size + at) % len(records)] for at in range(size)] if records else []
