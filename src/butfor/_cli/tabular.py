"""`butfor tabular`: what should these rows change?"""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from butfor._cli import output as shared
from butfor._cli.output import AsJson, Cluster, Count, Out, Seed, Workers, comma_list, notice
from butfor._core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from butfor._tabular import Constraints


def _option(panel: str, metavar: str, text: str) -> Any:
    return shared.in_panel(panel, text, metavar=metavar)


Label = Annotated[str | None, typer.Option(metavar="COLUMN", help="The outcome column of --data.")]
Threshold = Annotated[
    float | None, typer.Option(help="The least chance of the target that counts.")
]
Trust = Annotated[bool, typer.Option("--trust-model", help="Open a pickle, which runs its code.")]
Decimal = Annotated[str | None, _option("Files", ".|,", "The decimal mark, if it is ambiguous.")]
Sheet = Annotated[str | None, _option("Files", "NAME", "The sheet of a workbook.")]

_MODEL = "A skops, XGBoost or LightGBM file, or module:name."
_PREFERENCES = "balanced, few_changes, easiest, safest, similar_cases or typical."


def tabular(
    rows: Annotated[Path, typer.Argument(help="The rows to explain: CSV, xlsx, Parquet or JSONL.")],
    data: Annotated[Path, typer.Option(metavar="FILE", help="The reference rows.")],
    target: Annotated[
        str, typer.Option(metavar="CLASS", help='A class, "opposite", or LOW:HIGH for a number.')
    ],
    label: Label = None,
    model: Annotated[
        str | None, typer.Option(metavar="FILE", help=f"{_MODEL} Default: fit a forest on --data.")
    ] = None,
    trust_model: Trust = False,
    threshold: Threshold = None,
    prefer: Annotated[str, typer.Option(help=_PREFERENCES)] = "balanced",
    method: Annotated[str, typer.Option(help="auto, or tcol for the paper's method.")] = "auto",
    fidelity: Annotated[
        bool, typer.Option("--fidelity", help="Report the share of other models that agree.")
    ] = False,
    fixed: Annotated[list[str] | None, _option("Rules", "A,B", "Never changed.")] = None,
    only_increase: Annotated[list[str] | None, _option("Rules", "A,B", "Never lowered.")] = None,
    only_decrease: Annotated[list[str] | None, _option("Rules", "A,B", "Never raised.")] = None,
    max_changes: Annotated[int | None, _option("Rules", "N", "Most changes an answer.")] = None,
    rules: Annotated[Path | None, _option("Rules", "FILE", "Any rules: JSON, TOML, YAML.")] = None,
    categorical: Annotated[
        list[str] | None, _option("Files", "A,B", "Columns whose numbers are codes.")
    ] = None,
    decimal: Decimal = None,
    sheet: Sheet = None,
    count: Count = 5,
    seed: Seed = 0,
    out: Out = None,
    workers: Workers = 1,
    cluster: Cluster = None,
    as_json: AsJson = False,
) -> None:
    """Find what each row of a table should change to get the target outcome."""
    from butfor._files.tables import read_table
    from butfor._tabular import TabularExplainer
    from butfor._tabular.models.files import load_model_file

    estimator = None if model is None else load_model_file(model, trust=trust_model)
    reference, labels = read_reference(data, label, decimal, sheet, estimator)
    inputs = read_table(rows, decimal=decimal, sheet=sheet, like=reference, notice=notice)
    _check_columns(inputs, reference, rows)
    if labels is not None:
        inputs = inputs.drop(columns=labels.name, errors="ignore")
    flags = {"fixed": fixed, "only_increase": only_increase, "only_decrease": only_decrease}
    constraints = _constraints(rules, flags, max_changes, reference)
    codes = _columns(categorical, reference)
    wanted = _target(target, estimator, labels)
    if estimator is None:
        estimator = _fit_forest(reference, labels, codes, wanted, data)
    explainer = TabularExplainer(
        estimator,
        reference,
        wanted,
        labels=usable_labels(labels, estimator),
        constraints=constraints,
        threshold=threshold,
        categorical=codes,
    )
    options: dict[str, Any] = {"prefer": prefer, "count": count, "method": method, "seed": seed}
    with shared.progress_bars():
        results = explainer.explain_many(
            inputs, out=out, workers=workers, cluster=cluster, fidelity=fidelity, **options
        )
    shared.show(results, as_json=as_json, out=out)


def read_reference(
    path: Path, label: str | None, decimal: str | None, sheet: str | None, model: Any
) -> "tuple[pd.DataFrame, pd.Series | None]":
    """The reference rows' features, and their outcomes if a column is named."""
    from butfor._files.tables import find_column, read_table
    from butfor._tabular.models.matching import aligned

    table = read_table(path, decimal=decimal, sheet=sheet, notice=notice)
    if label is None:
        return aligned(table, model, path), None
    name = find_column(label, table.columns)
    if unknown := int(table[name].isna().sum()):
        notice(f"Left out {unknown:,} rows of '{path}' that have no {name}.")
        table = table.dropna(subset=[name])
    return aligned(table.drop(columns=name), model, path), table[name]


def usable_labels(labels: "pd.Series | None", model: Any) -> "pd.Series | None":
    """Labels, unless the model names its classes otherwise, as a booster's file does."""
    classes = getattr(model, "classes_", None)
    if labels is None or classes is None or labels.isin(list(classes)).any():
        return labels
    notice(f"The model's classes are {', '.join(map(str, classes))}, so {labels.name} is not used.")
    return None


def _check_columns(inputs: "pd.DataFrame", reference: "pd.DataFrame", path: Path) -> None:
    if inputs.empty:
        raise InputError(f"'{path}' has no rows to explain.")
    if not set(inputs.columns) & set(reference.columns):
        raise InputError(
            f"'{path}' has none of the data's columns, such as {reference.columns[0]!r}."
        )


def _columns(options: list[str] | None, reference: "pd.DataFrame", groups: Any = ()) -> list[Any]:
    from butfor._files.tables import find_column

    known = [*reference.columns, *groups]
    return [find_column(name, known) for option in options or () for name in comma_list(option)]


def _constraints(
    path: Path | None,
    flags: dict[str, list[str] | None],
    max_changes: int | None,
    reference: "pd.DataFrame",
) -> "Constraints":
    """The file's rules, with those of the flags added."""
    from butfor._tabular import Constraints

    rules = Constraints() if path is None else _respelled(Constraints.load(path), reference)
    added: dict[str, Any] = {
        rule: [*getattr(rules, rule), *_columns(names, reference, rules.one_hot)]
        for rule, names in flags.items()
    }
    return replace(
        rules, **added, max_changes=rules.max_changes if max_changes is None else max_changes
    )


def _respelled(rules: "Constraints", reference: "pd.DataFrame") -> "Constraints":
    """The rules under the data's own spelling of each column."""
    from butfor._files.tables import find_column
    from butfor._tabular.constraints.rules import renamed

    return renamed(rules, lambda name: find_column(name, [*reference.columns, *rules.one_hot]))


def _target(text: str, model: Any, labels: "pd.Series | None") -> Any:
    """The class that the text spells, or the range."""
    from butfor._core.plain import plain

    known = getattr(model, "classes_", None)
    classes = plain(list(known if known is not None else () if labels is None else labels.unique()))
    for spelled in (str, lambda label: str(label).casefold()):
        for label in classes:
            if spelled(label) == spelled(text):
                return label
    try:
        ends = [float(end) if end.strip() else None for end in text.split(":")]
    except ValueError:
        return text
    if len(ends) == 2:
        return tuple(ends)
    return int(ends[0]) if len(ends) == 1 and ends[0] is not None and ends[0] % 1 == 0 else text


def _fit_forest(
    reference: "pd.DataFrame", labels: "pd.Series | None", codes: list[Any], target: Any, path: Path
) -> Any:
    from butfor._tabular.default_forest import fit_forest

    if labels is None:
        raise InputError("Give --model, or --label so that a forest can be fitted on --data.")
    forest = fit_forest(reference, labels, codes, target)
    notice(f"No --model: fitted a random forest on the {len(reference):,} rows of '{path}'.")
    return forest
