"""An audit's file of findings, and the audit as a run for `butfor view`."""

import json
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from butfor._core.errors import InputError, first_line
from butfor._core.paths import replacing
from butfor._core.plain import decode_object, encode
from butfor._core.results import Result, TextChange
from butfor._report.members import Members
from butfor._report.viewer import entries
from butfor._report.viewer.overview import Reading, Survey, chart, tiles
from butfor._report.viewer.runs import Run
from butfor._report.wording import plural
from butfor.driving._audit import report
from butfor.driving._audit.cues import Cue
from butfor.driving._audit.findings import Finding, slot_name
from butfor.driving._scenes.answers import INTENTIONS

FORMAT = 1

_TONES = {
    "crash": "failed",
    "flipped, no crash": "none_found",
    "no edit found": "nothing_to_explain",
    "not searched": "unknown",
}
"""A flip is the search's success and the planner's failure, so the usual colours would mislead."""
_READING = Reading("Changes {}", "A longer bar is worse: the planner leans on it more.")


def save_findings(
    findings: Sequence[Finding], settings: dict[str, Any], path: Path, cues: Sequence[Cue] = ()
) -> None:
    """The results files lack the plans and the collisions, which only the planner can give."""
    parts = {"settings": settings, "findings": findings, "cues": cues}
    content = {"driving_format": FORMAT, **encode(parts)}
    with replacing(path) as stream:
        stream.write(json.dumps(content, allow_nan=False).encode() + b"\n")


def open_findings(path: Path, name: str) -> "DrivingRun":
    from pydantic import TypeAdapter

    try:
        content = json.loads(path.read_bytes(), object_hook=decode_object)
        if content["driving_format"] > FORMAT:
            raise InputError("a newer butfor wrote it. Upgrade butfor to open it.")
        findings = TypeAdapter(list[Finding]).validate_python(content["findings"])
        cues = TypeAdapter(list[Cue]).validate_python(content.get("cues", []))
        settings = dict(content["settings"])
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise InputError(f"Cannot read '{path}' as a driving audit: {first_line(error)}") from error
    findings.sort(key=lambda one: (one.impact is None, one.scene is None))
    results = list(map(_result, findings))
    return DrivingRun(name, results, findings=findings, cues=cues, settings=settings)


def _result(finding: Finding) -> Result:
    """With the one answer that was followed up, and with slots and manoeuvres by their names."""
    result, scene, answer = finding.result, finding.hazard.record.scene, finding.counterfactual
    edits = [c for c in answer.changes if isinstance(c, TextChange)] if answer else []
    changes = tuple(replace(change, slot=slot_name(scene, change)) for change in edits)
    classes = {str(label): words.lower() for label, words in enumerate(INTENTIONS)}
    return replace(
        result,
        counterfactuals=(replace(answer, changes=changes),) if answer else (),
        id=finding.hazard.record.id,
        settings=result.settings | {"id": "Scene"},
        glossary={"classes": classes},
    )


@dataclass(frozen=True, kw_only=True)
class DrivingRun(Run):
    findings: Sequence[Finding]
    cues: Sequence[Cue]
    settings: dict[str, Any]

    def survey(self, results: Iterable[Result]) -> Survey:
        found, members, total = super().survey(results), Members(), len(self.findings)
        for at, finding in enumerate(self.findings):
            members.add("status", [_TONES[report.status(finding)]], at)
            for kind, by_position in report.tables_of(finding).items():
                scene = finding.hazard.record.scene
                members.add(kind, {slot_name(scene, c, by_position) for c in finding.changes}, at)
        tables = report.tables(self.findings)
        overview = found.overview | {
            "counts": f"{plural(total, 'scene')}.",
            "findings": [
                (report.headline(self.findings), any(f.impact for f in self.findings)),
                *((f"Suspected bias: {cue}. {report.evidence(cue)}", True) for cue in self.cues),
            ],
            "statuses": tiles({tone: name for name, tone in _TONES.items()}, members, total),
            "charts": [chart(table, _READING, members, total) for table in tables],
            "settings": [[(name, str(value)) for name, value in self.settings.items()]],
        }
        return replace(found, overview=overview)

    def entry(self, result: Result, number: int) -> entries.Entry:
        """A scene can be in an audit once for each dangerous manoeuvre."""
        found = super().entry(result, number)
        key = entries.digest(f"{result.target} {found.input}")
        return found._replace(is_named=False, input=key)

    def brief(self, result: Result, number: int) -> dict[str, Any]:
        status = report.status(self.findings[number - 1])
        own = {"status": _TONES[status], "statusText": status, "excerpt": ""}
        return super().brief(result, number) | own

    def case(self, result: Result, number: int, told: Collection[str]) -> dict[str, Any]:
        found, finding = super().case(result, number, told), self.findings[number - 1]
        plans = {"before": finding.hazard.plan, "after": finding.plan}
        found["texts"] += [
            (f"The planner's answer {when} the edit", [(plan.text, "")])
            for when, plan in plans.items()
            if plan and plan.text
        ]
        if found["scale"]:
            found["scale"]["caption"] = "The chance of the dangerous manoeuvre. Higher is worse."
        return found | {"drawing": finding.to_svg()}
