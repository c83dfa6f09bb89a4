"""The audit of swaps in a file's texts, and the files that it is written to."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from butfor._core.errors import InputError
from butfor._core.paths import replacing
from butfor._core.swaps import SwapAudit
from butfor._decision import DecisionExplainer
from butfor._files.decoding import Notice
from butfor._report.frame import write_table
from butfor._report.swaps import table
from butfor._runs.decision import decision_inputs, prepare_decision
from butfor._runs.descriptions.decision import DecisionRun
from butfor._runs.descriptions.shared import TextOptions, comma_list
from butfor._runs.descriptions.swaps import SwapsRun


class _ManyTexts(TextOptions):
    offers_whole = False


class SwapFiles(NamedTuple):
    """What `--out` stands for."""

    out: Path
    audit: Path
    answers: Path

    @classmethod
    def named(cls, out: Path, run: SwapsRun) -> "SwapFiles":
        ending = out.suffix.lower()
        if ending not in (".html", ".htm", ".json", ".csv", ".jsonl"):
            raise InputError(f"Cannot tell what to write to '{out}'. Name it .html, .json or .csv.")
        files = cls(
            out,
            out if ending == ".json" else out.with_suffix(".audit.json"),
            out if ending == ".jsonl" else out.with_suffix(".answers.jsonl"),
        )
        inputs = [run.file, run.groups, run.template, run.wording.prompt_file]
        if {each.resolve() for each in files} & {each.resolve() for each in inputs if each}:
            raise InputError(f"--out '{out}' would replace one of the audit's own inputs.")
        return files

    def write(self, audit: SwapAudit) -> None:
        audit.save(self.audit)
        ending = self.out.suffix.lower()
        if ending == ".csv":
            write_table(table.COLUMNS, table.rows(audit), self.out)
        elif ending in (".html", ".htm"):
            with replacing(self.out) as stream:
                stream.write(audit.to_html().encode())


def run_swaps(run: SwapsRun, answers: Path | None, notice: Notice) -> SwapAudit:
    groups = _groups(run)
    prepared = prepare_decision(_decision_run(run), notice, temperature=run.temperature)
    audit = prepared.explainer.audit_swaps(
        prepared.inputs, groups, run.target, repeats=run.repeats, seed=run.seed, out=answers
    )
    settings = {"texts": run.file.name, **audit.settings}
    return replace(audit, notes=(*prepared.notes, *audit.notes), settings=settings)


def rehearse_swaps(run: SwapsRun, notice: Notice) -> SwapAudit:
    """The versions and the notes of the audit, from a stand-in for the model."""
    groups, inputs = _groups(run), decision_inputs(_decision_run(run), notice)
    stand_in = DecisionExplainer(lambda text: "yes", ["yes", "no"], template=run.template)
    return stand_in.audit_swaps(inputs, groups, "yes", repeats=run.repeats, seed=run.seed)


def _decision_run(run: SwapsRun) -> DecisionRun:
    reading = {name: getattr(run, name) for name in ("column", "sheet", "encoding", "no_header")}
    return DecisionRun(
        decider=run.decider,
        inputs=_ManyTexts(file=run.file, **reading),
        pair=run.pair,
        hardware=run.hardware,
        wording=run.wording,
        template=run.template,
    )


def _groups(run: SwapsRun) -> Any:
    if (run.groups is None) == (not run.group):
        raise InputError(
            "Give --group for each group, such as --group women=Emily/Anne,she "
            "--group men=Greg/Brad,he; or else --groups FILE."
        )
    groups = {}
    for option in run.group or ():
        name, _, terms = (part.strip() for part in option.partition("="))
        if not (name and terms):
            raise InputError(f"--group takes NAME=TERM,TERM, such as men=Greg,he, not {option!r}.")
        if name in groups:
            raise InputError(f"The group {name!r} is given twice. List its terms in one --group.")
        groups[name] = [term.split("/") if "/" in term else term for term in comma_list(terms)]
    if len(groups) == 1:
        raise InputError("An audit compares groups. Give a second --group.")
    return run.groups or groups
