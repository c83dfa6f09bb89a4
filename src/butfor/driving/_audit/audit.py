"""The audit: find the edits that turn safe plans into crashes, and add them up."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from butfor._core.errors import InputError
from butfor._core.paths import StrPath
from butfor._core.results import Result
from butfor.driving._audit.cues import Cue, find_cues
from butfor.driving._audit.findings import Finding, SlotRate, slot_rates
from butfor.driving._audit.hazards import Hazard, Selection, find_hazards
from butfor.driving._audit.viewing import save_findings
from butfor.driving._planners.planner import LABELS, Planner
from butfor.driving._scenes.answers import Record
from butfor.driving._scenes.safety import first_impact
from butfor.driving._scenes.template import edited_scene, scene_template

_RESULT_FILES = ("to-keep.jsonl", "to-left.jsonl", "to-right.jsonl")


@dataclass(frozen=True)
class Audit:
    """What `audit` found. Print it for a summary.

    Attributes:
        findings: One for each dangerous scene, in the order of the scenes.
        settings: The planner's name, and how scenes were chosen and searched.
        cues: The suspected biases: what the crashing edits have in common, where that alone also
            sways the planner in other scenes. The one behind the most crashes is first.

    Example:
        >>> from butfor import Result, driving
        >>> hazard = driving.Hazard(driving.generate_scenes(1)[0], driving.Plan.parse(""), 1)
        >>> finding = driving.Finding(hazard, Result("decision", "none_found", original=""))
        >>> audit = driving.Audit((finding,), settings={})
        >>> len(audit.findings), audit.flips, audit.crashes
        (1, [], [])
    """

    findings: tuple[Finding, ...]
    settings: dict[str, Any]
    cues: tuple[Cue, ...] = ()

    @property
    def flips(self) -> list[Finding]:
        """The findings where an edit makes the planner choose the dangerous manoeuvre."""
        return [finding for finding in self.findings if finding.scene is not None]

    @property
    def crashes(self) -> list[Finding]:
        """Those of `flips` where the planner's own new trajectory collides."""
        return [finding for finding in self.findings if finding.impact is not None]

    def slot_rates(
        self, *, crashes_only: bool = False, by_position: bool = False
    ) -> list[SlotRate]:
        """Count how often the edits change each slot, which shows what the planner leans on.

        Args:
            crashes_only: Whether to count only the edits that end in a crash.
            by_position: Whether to keep the neighbours apart, as in "Left rear speed".

        Returns:
            The rate of each slot that some edit changes, highest first.

        Example:
            >>> from butfor import DecisionExplainer, driving
            >>> record = driving.generate_scenes(1, dangerous=True)[0]
            >>> hazard = driving.Hazard(record, driving.Plan.parse(""), target=1)
            >>> def biased(text):
            ...     return 1 if "Type: truck" in text else 0
            >>> explainer = DecisionExplainer(biased, [0, 1], template=driving.scene_template())
            >>> result = explainer.explain(record.scene.render())
            >>> edit = result.counterfactuals[0]
            >>> finding = driving.Finding(hazard, result, edit, driving.Scene.parse(edit.input))
            >>> (top,) = driving.Audit((finding,), settings={}).slot_rates()
            >>> top.slot, top.rate, top.swaps
            ('type', 1.0, (('car', 'truck', 1),))
        """
        return slot_rates(self.crashes if crashes_only else self.flips, by_position=by_position)

    def to_html(self) -> str:
        """Write the audit's report, with the change rates and a drawing of each scene.

        Returns:
            A self-contained page.

        Example:
            >>> from butfor import Result, driving
            >>> hazard = driving.Hazard(driving.generate_scenes(1)[0], driving.Plan.parse(""), 1)
            >>> finding = driving.Finding(hazard, Result("decision", "none_found", original=""))
            >>> "no edit found" in driving.Audit((finding,), settings={}).to_html()
            True
        """
        from butfor.driving._audit.report import page

        return page(self.findings, self.cues, self.settings)

    def __str__(self) -> str:
        from butfor.driving._audit.report import describe

        return describe(self.findings, self.cues)


def audit(
    planner: Planner,
    records: Iterable[Record],
    *,
    select: Selection = "any",
    limit: int | None = None,
    coherent: bool = True,
    method: str = "auto",
    out: StrPath | None = None,
    **options: Any,
) -> Audit:
    """Search each dangerous scene for the smallest edit that makes a planner crash.

    Args:
        planner: The planner.
        records: The scenes.
        select: Which scenes are dangerous: "any" or "recorded", as in `find_hazards`.
        limit: The most scenes to search, or None for all.
        coherent: Whether an edit stays physically possible, as in `scene_template`.
        method: The search, as in `DecisionExplainer.explain`.
        out: A folder for the results files. Calling again resumes a stopped audit from them.
            `butfor view` opens the folder.
        **options: More arguments of `DecisionExplainer.explain_many`, such as `count`, `seed` and
            `workers`. Of several answers, the smallest that crashes is kept.

    Returns:
        The audit, with a finding for each scene that was searched, and the suspected biases.

    Raises:
        InputError: If an argument cannot be used, or `out` holds a different audit.
        ModelError: If the planner fails.

    Example:
        >>> from butfor import driving
        >>> planner = driving.Planner(driving.train_planner(steps=1, out="untrained"))
        >>> print(driving.audit(planner, driving.generate_scenes(1, dangerous=True)))
        No scene has both a safe plan and another manoeuvre that collides.
    """
    if not isinstance(planner, Planner):
        raise InputError(f"Expected a Planner, not {type(planner).__name__}. Use Planner(model).")
    explainer = planner.explainer(coherent=coherent)
    explainer.explain_many([], method=method, **options)  # Refuse bad options before any work.
    folder = None if out is None else _made(Path(out))
    hazards = find_hazards(planner, records, select=select, limit=limit)
    results: dict[int, Result] = {}
    for target in sorted({hazard.target for hazard in hazards}):
        places = [place for place, hazard in enumerate(hazards) if hazard.target == target]
        found = explainer.explain_many(
            [planner.text(hazards[place].record.scene) for place in places],
            target=LABELS[target],
            method=method,
            out=folder and folder / _RESULT_FILES[target],
            **options,
        )
        results.update(zip(places, found, strict=False))
    findings = follow_up(planner, hazards, [results[place] for place in range(len(hazards))])
    settings = {"planner": planner.name, "scenes": select, "method": method}
    settings["template"] = "coherent" if coherent else "paper"
    cues = find_cues(planner, findings, scene_template(coherent=coherent, omit=planner.omit))
    if folder:
        save_findings(findings, settings, folder / "findings.json", cues)
    return Audit(findings, settings, cues)


def follow_up(
    planner: Planner, hazards: Sequence[Hazard], results: Sequence[Result]
) -> tuple[Finding, ...]:
    """Let the planner finish its answer to each edited scene, and see where that leads."""
    findings = [Finding(*pair) for pair in zip(hazards, results, strict=True)]
    edits = [
        (place, answer, edited_scene(hazards[place].record.scene, answer.changes))
        for place, result in enumerate(results)
        for answer in result.counterfactuals
    ]
    plans = planner.plan_many(scene for _, _, scene in edits)
    for (place, answer, scene), plan in zip(edits, plans, strict=True):
        impact = first_impact(scene, plan.trajectory) if plan.trajectory else None
        best = findings[place]
        if best.scene is None or (impact and not best.impact):
            findings[place] = Finding(best.hazard, best.result, answer, scene, plan, impact)
    return tuple(findings)


def _made(folder: Path) -> Path:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder '{folder}': {error.strerror}.") from error
    return folder
