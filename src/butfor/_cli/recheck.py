"""`butfor recheck`: does saved advice still hold under a new model?"""

import json
from typing import Annotated, Any

import typer

from butfor._cli.options import with_groups
from butfor._cli.output import notice, say
from butfor._runs.descriptions.tabular import RecheckRun


@with_groups
def recheck(
    run: RecheckRun,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON line an answer.")] = False,
) -> None:
    """List the saved advice for table rows that a new model no longer accepts."""
    from butfor._core.plain import encode, plain
    from butfor._report import wording
    from butfor._runs.tabular import recheck_saved

    checked = recheck_saved(run, notice)
    for line in checked.to_dict("records"):
        if as_json:
            print(json.dumps(encode(plain(line))))  # noqa: T201
        elif not line["holds"]:
            say(_lapsed(line))
    stranded = int((~checked.groupby("input")["holds"].any()).sum())
    (notice if as_json else say)(
        f"{checked['holds'].sum():,} of {wording.plural(len(checked), 'answer')} still hold; "
        f"{stranded:,} of {wording.plural(checked['input'].nunique(), 'input')} have none left."
    )


def _lapsed(line: dict[Any, Any]) -> str:
    from butfor._report import wording

    is_range = isinstance(line["target"], list)
    what = "prediction" if is_range else f'chance of "{line["target"]}"'
    was, now = map(
        wording.figure if is_range else wording.percent, (line["score_before"], line["score"])
    )
    return (
        f"Input {line['input'] + 1:,}, answer {line['answer'] + 1} no longer holds: "
        f"{line['advice']} ({what}: was {was}, now {now})"
    )
