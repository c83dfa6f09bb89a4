"""`butfor recheck`: does saved advice still hold under a new model?"""

import json
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import typer

from butfor._cli.options import with_groups
from butfor._cli.output import notice, print_json, say
from butfor._cli.spending import fail_if_any
from butfor._runs.descriptions.tabular import RecheckRun

if TYPE_CHECKING:
    import pandas as pd

    from butfor._core.results import Result


@with_groups
def recheck(
    run: RecheckRun,
    fail_if_lapsed: Annotated[
        bool,
        typer.Option(
            "--fail-if-lapsed", help="Exit with 3 unless every answer or proof is shown to hold."
        ),
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON line an answer.")] = False,
) -> None:
    """List the saved advice for table rows that a new model no longer accepts, or check proofs."""
    from butfor._core.explanations import load
    from butfor._core.plain import encode, plain
    from butfor._report import proofs
    from butfor._runs.tabular import recheck_saved

    checked, saved = recheck_saved(run, notice), load(run.results, lazy=True)
    for line in checked.to_dict("records"):
        if as_json:
            print_json(json.dumps(encode(plain(line))) + "\n")
        elif not line["holds"]:
            result = saved[line["input"]]
            say(proofs.lapsed(line, result) if run.proofs else _lapsed(line, result, run.threshold))
    (notice if as_json else say)(proofs.tally(checked) if run.proofs else _tally(checked))
    if fail_if_lapsed:
        held = checked["holds"].fillna(False)  # A proof may be neither confirmed nor refuted.
        fail_if_any([not holds for holds in held], "what was saved is not shown to hold")


def _tally(checked: "pd.DataFrame") -> str:
    from butfor._report import wording

    stranded = int((~checked.groupby("input")["holds"].any()).sum())
    return (
        f"{checked['holds'].sum():,} of {wording.plural(len(checked), 'answer')} still hold; "
        f"{stranded:,} of {wording.plural(checked['input'].nunique(), 'input')} "
        f"{'has' if stranded == 1 else 'have'} none left."
    )


def _lapsed(line: dict[Any, Any], result: "Result", threshold: float | None) -> str:
    from butfor._report import wording
    from butfor._report.terms import heading

    result = replace(result, cutoff=threshold or result.cutoff)
    before, after = line["score_before"], line["score"]
    was, now = wording.score(result, before, after), wording.score(result, after, before)
    return wording.printable(
        f"{heading(result, line['input'] + 1)}, answer {line['answer'] + 1} no longer holds: "
        f"{line['advice']} ({wording.measure(result)}: was {was}, now {now})"
    )
