"""The model, reference data, rules and rows of a tabular run, read from their files."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

# As it starts, skops looks for each of scipy.special's functions in every module that was imported
# before that one. Behind pandas and Numba, that takes half a second.
import scipy.special  # noqa: F401

# isort: split
import pandas as pd
from pandas.api import types

from butfor._core.errors import InputError, suggest
from butfor._core.explanations import Explanations, load
from butfor._core.plain import plain
from butfor._core.provenance import read_from
from butfor._files.decoding import Notice
from butfor._files.glossaries import read_glossary
from butfor._files.tables import Like, Naming, Table, find_column, folded
from butfor._report.wording import plural
from butfor._runs.descriptions.shared import comma_list
from butfor._runs.descriptions.tabular import (
    DataOptions,
    RecheckRun,
    RuleOptions,
    TableFileOptions,
    TabularRun,
)
from butfor._runs.prepared import KeptNotices, PreparedRun
from butfor._tabular import Constraints, TabularExplainer, recheck
from butfor._tabular.constraints.rules import renamed
from butfor._tabular.data.dummies import likely_groups
from butfor._tabular.data.frozen import text_role
from butfor._tabular.data.guesses import some
from butfor._tabular.data.spelling import as_classes, listed, usual_spellings
from butfor._tabular.models.families import adapter_for
from butfor._tabular.models.files import load_model_file
from butfor._tabular.models.matching import aligned, column_use, goes_by_position

_MOST_FITTED = 100_000
"""The default forest is fitted on a sample of this many rows at most, which takes a minute."""

_MOST_COMPARED = 5000
"""Enough rows to hold some dozens of an outcome that one in a hundred has."""


def prepare_tabular(run: TabularRun, notice: Notice) -> PreparedRun[TabularExplainer]:
    """Every file is read and checked before a forest is fitted, which is the slow step."""
    notice = kept = KeptNotices(notice)
    outcome, model = run.outcome, None
    if outcome.model is not None:
        model = load_model_file(outcome.model, trust=outcome.trust_model, missing=outcome.missing)
    also = [
        load_model_file(name, trust=outcome.trust_model, missing=outcome.missing)
        for name in outcome.also or ()
    ]
    table = _reference_table(run.reference, run.files, model, notice)
    data, labels = _features_and_labels(table, run.reference, model, notice)
    if model is not None and goes_by_position(model, data):
        notice(
            f"The model keeps no column names, so it gets those of '{run.reference.data}' in their "
            f"order there: {some(data.columns, 5)}. That must be the order it was fitted on."
        )
    label = None if labels is None else labels.name
    rows = _rows(run.rows, run.files, table, data, label, notice)
    del table  # Its frame may be large, and `data` a copy of it.
    identifier = None if run.naming.id is None else _id_column(run.naming.id, rows, run.rows)
    read_glossary(run.naming.glossary)  # A faulty one is refused before the slow step.
    constraints = _constraints(run.constraints, data)
    categorical = _columns(run.categorical, list(data.columns))
    if model is None:
        distinct = {*constraints.allowed, *constraints.ordered, identifier}
        for name in [name for name in data.columns if name not in distinct]:
            data[name] = _one_spelling(data[name], notice)
        labels = None if labels is None else _one_spelling(labels, notice)
    target = _target(outcome.target, model, labels)
    if model is None:
        used = data.drop(columns=[identifier], errors="ignore")
        some_of = "" if len(data) <= _MOST_FITTED else f"{_MOST_FITTED:,} of "
        if some_of and labels is not None:
            used = used.sample(_MOST_FITTED, random_state=0)
        outcomes = None if labels is None else labels.loc[used.index]
        model, path = _default_model(used, outcomes, categorical, target), run.reference.data
        notice(
            f"No --model: fitted a random forest on {some_of}the {len(data):,} rows of '{path}'."
        )
        if left_out := column_use(model, data).dropped:
            notice(
                f"The forest leaves out what looks like an identifier or a date: {some(left_out)}. "
                "To keep one, list it in --categorical."
            )
    files = {"data": run.reference.data, "model": outcome.model}
    usable = _usable_labels(labels, model, notice)
    unused = None if usable is not None else labels
    is_unnamed = unused is not None and target in plain(unused.unique())
    with read_from(**{role: Path(file).name for role, file in files.items() if file}):
        explainer = TabularExplainer(
            model,
            data,
            _first_class(model) if is_unnamed else target,
            labels=usable,
            constraints=constraints,
            threshold=outcome.threshold,
            categorical=categorical,
            id=identifier,
            glossary=run.naming.glossary,
        )
    classes = {} if unused is None else _classes_by_outcome(explainer, unused)
    if is_unnamed:
        way_out = f"Give --target {classes[target]}" if classes else "Give one of them as --target"
        why = f", which is the class that goes with {label} = {target} in --data" * bool(classes)
        raise InputError(f"The model has its own names for its classes. {way_out}{why}.")
    if classes:
        pairs = ", ".join(f"{name} with {label} = {value}" for value, name in classes.items())
        notice(f"In '{run.reference.data.name}', the model's classes go: {pairs}.")
    return PreparedRun(explainer, rows, asdict(run.search) | {"also": also}, kept.told)


def recheck_saved(run: RecheckRun, notice: Notice) -> pd.DataFrame:
    """The table of `recheck`: a row for each saved answer, or for each saved proof."""
    if run.proofs and run.data is None:
        raise InputError("A proof is about the ranges of the reference rows. Give them as --data.")
    if run.renew and run.data is None:
        raise InputError("New advice needs the reference rows. Give them as --data.")
    if run.renew and run.renew.exists():
        raise InputError(f"'{run.renew}' exists. Give --renew a new file, so that nothing is lost.")
    saved = load(run.results, lazy=True)
    model = load_model_file(run.model, trust=run.trust_model, missing=run.missing)
    data = labels = None
    if run.data is not None:
        reference = DataOptions(data=run.data, label=run.label)
        data, labels = read_reference(reference, run.files, model, notice)
    labels = _usable_labels(labels, model, notice)
    checked = recheck(
        saved,
        model,
        data=data,
        labels=labels,
        threshold=run.threshold,
        proofs=run.proofs,
        also=[
            load_model_file(m, trust=run.trust_model, missing=run.missing) for m in run.also or ()
        ],
        renew=run.renew is not None,
        glossary=run.glossary,
    )
    if run.renew is None:
        return checked
    if fresh := checked[~checked["holds"]].drop_duplicates("input")["renewed"].tolist():
        Explanations(fresh).save(run.renew)
        notice(f"Saved new results for {plural(len(fresh), 'input')} in '{run.renew}'.")
    else:
        notice(f"No advice has lapsed, so '{run.renew}' was not written.")
    return checked.drop(columns="renewed")


def read_reference(
    reference: DataOptions, files: TableFileOptions, model: Any, notice: Notice
) -> tuple[pd.DataFrame, pd.Series | None]:
    """The reference rows' features, and their outcomes if a column is named."""
    table = _reference_table(reference, files, model, notice)
    return _features_and_labels(table, reference, model, notice)


def _open(path: Path, files: TableFileOptions, naming: Naming, **options: Any) -> Table:
    return Table(
        path,
        decimal=files.decimal,
        sheet=files.sheet,
        encoding=files.encoding,
        naming=naming,
        **options,
    )


def _reference_table(
    reference: DataOptions, files: TableFileOptions, model: Any, notice: Notice
) -> Table:
    names = None if model is None else adapter_for(model).feature_names
    expected = [*(names or ()), *filter(None, [reference.label])]
    naming = Naming(files.no_header, comma_list(files.headings), expected=expected)
    return _open(reference.data, files, naming, notice=notice, whole=True)


def _features_and_labels(
    source: Table, reference: DataOptions, model: Any, notice: Notice
) -> tuple[pd.DataFrame, pd.Series | None]:
    path, table = reference.data, source.frame()
    if reference.label is None:
        return aligned(table, model, path), None
    name = find_column(reference.label, table.columns)
    if unknown := int(table[name].isna().sum()):
        notice(f"Left out {unknown:,} rows of '{path}' that have no {name}.")
        table = table.dropna(subset=[name])
    return aligned(table.drop(columns=name), model, path), table[name]


def _one_spelling(column: pd.Series, notice: Notice) -> pd.Series:
    """So that the default forest does not learn `good` and `Good` as two things."""
    if types.is_numeric_dtype(column) or text_role(column.dropna()):
        return column
    if not (spellings := usual_spellings(column)):
        return column
    notice(f"In {column.name}, read {listed(spellings)}.")
    return column.astype(object).replace(spellings).astype(column.dtype)


def _usable_labels(labels: pd.Series | None, model: Any, notice: Notice) -> pd.Series | None:
    """Labels, unless the model names its classes otherwise, as a booster's file does."""
    classes = adapter_for(model).classes
    if labels is None or classes is None or labels.isin(list(classes)).any():
        return labels
    if as_classes(labels.to_numpy(), list(classes)):
        return labels
    notice(f"The model's classes are {', '.join(map(str, classes))}, so {labels.name} is not used.")
    return None


def _first_class(model: Any) -> Any:
    return next(iter(adapter_for(model).classes or ()))


def _classes_by_outcome(explainer: TabularExplainer, labels: pd.Series) -> dict[Any, Any]:
    """Each true outcome with the class that stands for it, if the model pairs them off."""
    model, rows = explainer._reference.model, explainer._reference.sample[:_MOST_COMPARED]
    outputs, _ = model.reference_outputs(rows.reset_index(drop=True))
    means = pd.DataFrame(outputs).groupby(labels.loc[rows.index].to_numpy()).mean()
    outcomes = plain(means.idxmax().to_numpy())
    if not len(set(outcomes)) == len(means) == len(model.classes):
        return {}
    return dict(zip(outcomes, model.classes, strict=True))


def _rows(
    path: Path,
    files: TableFileOptions,
    reference: Table,
    data: pd.DataFrame,
    label: Any,
    notice: Notice,
) -> Table:
    """The rows to explain, checked to their last line, and streamed when they are explained."""
    headings = reference.columns if files.no_header or files.headings else ()
    naming = Naming(headings=headings, optional=label, expected=list(data.columns))
    units = {folded(name): unit for name, unit in reference.units.items()}
    like = Like(data, {name: units[folded(name)] for name in data if folded(name) in units})
    rows = _open(path, files, naming, like=like, notice=notice)
    rows.drop(label)
    if not set(rows.columns) & set(data.columns):
        raise InputError(f"'{path}' has none of the data's columns, such as {data.columns[0]!r}.")
    return rows


def _id_column(name: str, rows: Table, path: Path) -> Any:
    known = [*rows.columns, *rows.index_names]
    try:
        return find_column(name, known)
    except InputError:
        raise InputError(f"--id {name!r} is not in '{path}'. {suggest(name, known)}") from None


def _columns(options: list[str] | None, known: list[Any]) -> list[Any]:
    return [find_column(name, known) for option in options or () for name in comma_list(option)]


def _constraints(options: RuleOptions, data: pd.DataFrame) -> Constraints:
    """The file's rules with the others added, under the data's own spelling of each column."""
    rules = Constraints() if options.rules is None else Constraints.load(options.rules)
    known = list(dict.fromkeys([*data.columns, *rules.one_hot, *likely_groups(data, ())]))
    rules = renamed(rules, lambda name: find_column(name, known))
    return replace(
        rules,
        fixed=[*rules.fixed, *_columns(options.fixed, known)],
        only_increase=[*rules.only_increase, *_columns(options.only_increase, known)],
        only_decrease=[*rules.only_decrease, *_columns(options.only_decrease, known)],
        max_changes=rules.max_changes if options.max_changes is None else options.max_changes,
    )


def _target(text: str, model: Any, labels: pd.Series | None) -> Any:
    """The class that the text spells, or the range."""
    known = adapter_for(model).classes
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


def _default_model(
    data: pd.DataFrame, labels: pd.Series | None, categorical: list[Any], target: Any
) -> Any:
    from butfor._tabular.default_forest import fit_forest  # Its ensembles are slow to import.

    if labels is None:
        raise InputError("Give --model, or --label so that a forest can be fitted on --data.")
    return fit_forest(data, labels, categorical, target)
