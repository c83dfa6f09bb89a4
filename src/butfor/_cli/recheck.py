"""`butfor recheck`: does saved advice still hold under a new model?"""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from butfor._cli.output import notice, say
from butfor._cli.tabular import Decimal, Label, Sheet, Trust, read_reference, usable_labels
from butfor._core.plain import encode, plain
from butfor._report import wording


def recheck(
    results: Annotated[Path, typer.Argument(help="A results file from butfor tabular.")],
    model: Annotated[
        str,
        typer.Option(metavar="FILE", help="The new model: skops, XGBoost, LightGBM, module:name."),
    ],
    data: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Reference rows, for the columns' types.")
    ] = None,
    label: Label = None,
    threshold: Annotated[float | None, typer.Option(help="Default: the saved one.")] = None,
    trust_model: Trust = False,
    decimal: Decimal = None,
    sheet: Sheet = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON line an answer.")] = False,
) -> None:
    """List the saved advice for table rows that a new model no longer accepts."""
    from butfor import _tabular
    from butfor._core.explanations import load
    from butfor._tabular.models.files import load_model_file

    saved = load(results, lazy=True)
    estimator = load_model_file(model, trust=trust_model)
    table = labels = None
    if data is not None:
        table, labels = read_reference(data, label, decimal, sheet, estimator)
    labels = usable_labels(labels, estimator)
    verdicts = _tabular.recheck(saved, estimator, data=table, labels=labels, threshold=threshold)
    for line in verdicts.to_dict("records"):
        if as_json:
            print(json.dumps(encode(plain(line))))  # noqa: T201
        elif not line["holds"]:
            say(_lapsed(line))
    stranded = int((~verdicts.groupby("input")["holds"].any()).sum())
    (notice if as_json else say)(
        f"{verdicts['holds'].sum():,} of {wording.plural(len(verdicts), 'answer')} still hold; "
        f"{stranded:,} of {wording.plural(verdicts['input'].nunique(), 'input')} have none left."
    )


def _lapsed(line: dict[Any, Any]) -> str:
    is_range = isinstance(line["target"], list)
    what = "prediction" if is_range else f'chance of "{line["target"]}"'
    was, now = map(
        wording.figure if is_range else wording.percent, (line["score_before"], line["score"])
    )
    return (
        f"Input {line['input'] + 1:,}, answer {line['answer'] + 1} no longer holds: "
        f"{line['advice']} ({what}: was {was}, now {now})"
    )
