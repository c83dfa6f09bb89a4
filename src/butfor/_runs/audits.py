"""The audit of a file's rows, and the files that it is written to."""

import re
from pathlib import Path
from typing import Any, NamedTuple

from butfor._batch import noting
from butfor._core.audits import Audit
from butfor._core.errors import InputError
from butfor._core.paths import replacing
from butfor._files.decoding import Notice
from butfor._files.tables import find_column, folded
from butfor._report.frame import write_table
from butfor._runs.descriptions.audit import AuditBatchOptions, AuditRun
from butfor._runs.descriptions.shared import comma_list
from butfor._runs.tabular import prepare_tabular

_ENDINGS = (".html", ".htm", ".json", ".csv", ".jsonl")


class AuditFiles(NamedTuple):
    """What `--out` stands for."""

    out: Path
    audit: Path
    results: Path

    @classmethod
    def named(cls, out: Path, run: AuditRun) -> "AuditFiles":
        ending = out.suffix.lower()
        if ending not in _ENDINGS:
            raise InputError(f"Cannot tell what to write to '{out}'. Name it .html, .json or .csv.")
        files = cls(
            out,
            out if ending == ".json" else out.with_suffix(".audit.json"),
            out if ending == ".jsonl" else out.with_suffix(".results.jsonl"),
        )
        inputs = [run.rows, run.reference.data, run.constraints.rules, run.naming.glossary]
        inputs += map(Path, filter(None, [run.outcome.model, *(run.outcome.also or ())]))
        if {each.resolve() for each in files} & {each.resolve() for each in inputs if each}:
            raise InputError(f"--out '{out}' would replace one of the audit's own inputs.")
        return files

    def write(self, audit: Audit) -> None:
        audit.save(self.audit)
        ending = self.out.suffix.lower()
        if ending == ".csv":
            write_table(*people_table(audit), self.out)
        elif ending in (".html", ".htm"):
            with replacing(self.out) as stream:
                stream.write(audit.to_html().encode())


def people_table(audit: Audit) -> tuple[list[str], Any]:
    """As `Audit.to_frame`, with each group and action in words."""
    people, actions = audit.people, {at: each.text for at, each in enumerate(audit.actions)}
    columns = vars(people) | {
        "group": [audit.groups[place].label for place in people.group],
        "action": [None if place is None else actions[place] for place in people.action],
    }
    return list(columns), zip(*columns.values(), strict=True)


def run_audit(
    run: AuditRun, batch: AuditBatchOptions, results: Path | None, notice: Notice
) -> Audit:
    bands = dict(map(_band, run.bands or ()))
    prepared = prepare_tabular(run, notice)
    known = prepared.inputs.columns
    asked = [name for option in run.by or () for name in _names(option, known)]
    with noting(prepared.notes):
        return prepared.explainer.audit(
            prepared.inputs,
            by=[_column(name, known) for name in (*asked, *bands)],
            bands={_column(name, known): cuts for name, cuts in bands.items()},
            actions=run.actions,
            out=results,
            workers=batch.workers,
            cluster=batch.cluster,
            **prepared.options,
        )


def _names(option: str, known: list[Any]) -> list[str]:
    return [option] if option in known else comma_list(option)


def _column(name: str, known: list[Any]) -> Any:
    """A name that is no column may be a group of dummies, which the audit itself knows."""
    return find_column(name, known) if folded(name) in map(folded, known) else name


def _band(option: str) -> tuple[str, list[float]]:
    name, _, numbers = option.rpartition("=")
    way_out = "Write the column and the numbers at which its bands start, such as age=30,50."
    try:
        cuts = list(map(float, comma_list(numbers)))
    except ValueError:
        cuts = []
    if not name.strip() or not cuts:
        raise InputError(f"Cannot read --bands {option!r}. {way_out}")
    if re.search(r",0\d", numbers) or cuts != sorted(set(cuts)):
        raise InputError(
            f"The numbers of --bands {option!r} must rise, and have no commas of their own: "
            "write 30,000 as 30000."
        )
    return name.strip(), cuts
