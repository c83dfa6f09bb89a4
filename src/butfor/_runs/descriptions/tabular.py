"""A run that explains the rows of a table, and one that tests saved advice again."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from butfor._runs.descriptions.shared import Count, Help, Seed

_MODEL = "A skops, XGBoost, LightGBM, CatBoost, ONNX or torch file, or module:name."
_PREFERENCES = "balanced, few_changes, easiest, safest, similar_cases or typical."

_Label = Annotated[str | None, Help("The outcome column of --data.", metavar="COLUMN")]
_TrustModel = Annotated[bool, Help("Open a pickle or a torch file, which runs its code.")]
_Missing = Annotated[
    float | None, Help("The missing= that an XGBoost file was fitted with.", "Files", "CODE")
]
_Names = list[str] | None


@dataclass(frozen=True, kw_only=True)
class DataOptions:
    data: Annotated[Path, Help("The reference rows.", metavar="FILE")]
    label: _Label = None


@dataclass(frozen=True, kw_only=True)
class OutcomeOptions:
    """The model, and what it should say."""

    target: Annotated[str, Help('A class, "opposite", or LOW:HIGH for a number.', metavar="CLASS")]
    model: Annotated[
        str | None, Help(f"{_MODEL} Default: fit a forest on --data.", metavar="FILE")
    ] = None
    trust_model: _TrustModel = False
    missing: _Missing = None
    threshold: Annotated[float | None, Help("The least chance of the target that counts.")] = None
    also: Annotated[_Names, Help("Another model that must accept.", metavar="FILE")] = None


@dataclass(frozen=True, kw_only=True)
class RuleOptions:
    """A file of rules, and rules to add to it."""

    fixed: Annotated[_Names, Help("Never changed.", "Rules", "A,B")] = None
    only_increase: Annotated[_Names, Help("Never lowered.", "Rules", "A,B")] = None
    only_decrease: Annotated[_Names, Help("Never raised.", "Rules", "A,B")] = None
    max_changes: Annotated[int | None, Help("Most changes an answer.", "Rules", "N")] = None
    rules: Annotated[Path | None, Help("Any rules: JSON, TOML, YAML.", "Rules", "FILE")] = None


@dataclass(frozen=True, kw_only=True)
class NamingOptions:
    """What the results call the rows and the columns."""

    id: Annotated[str | None, Help("The column that identifies a row.", "Files", "COLUMN")] = None
    glossary: Annotated[Path | None, Help("Labels, units, reason codes.", "Files", "FILE")] = None


@dataclass(frozen=True, kw_only=True)
class TableFileOptions:
    """What a table's file cannot say of itself."""

    decimal: Annotated[
        str | None, Help("The decimal mark, if it is ambiguous.", "Files", ".|,")
    ] = None
    sheet: Annotated[str | None, Help("The sheet of a workbook.", "Files", "NAME")] = None
    encoding: Annotated[
        str | None, Help("The tables' encoding, such as cp1250.", "Files", "NAME")
    ] = None
    no_header: Annotated[bool, Help("Name the columns column_1, column_2, ...", "Files")] = False
    headings: Annotated[
        str | None, Help("Column names for tables without a header.", "Files", "A,B")
    ] = None


@dataclass(frozen=True, kw_only=True)
class TabularSearchOptions:
    """Arguments of `TabularExplainer.explain`."""

    prefer: Annotated[str, Help(_PREFERENCES)] = "balanced"
    method: Annotated[str, Help("auto, exact for a proof, or tcol for the paper's method.")] = (
        "auto"
    )
    effort: Annotated[
        str | None, Help("percentile or range. Default: percentile for balanced.", metavar="KIND")
    ] = None
    survival: Annotated[
        float | None, Help("Wanted chance to outlast a retraining. Default: 0.9 for balanced.")
    ] = None
    regions: Annotated[bool, Help("Widen each answer to all the values that would do.")] = False
    fidelity: Annotated[bool, Help("Report the share of other models that agree.")] = False
    time_limit: Annotated[float | None, Help("Seconds of search for one row.", "Run")] = None
    reasons: Annotated[int, Help("Most reasons for a row; 0 for none.", metavar="N")] = 4
    count: Count = 5
    seed: Seed = 0


@dataclass(frozen=True, kw_only=True)
class TabularRun:
    rows: Annotated[
        Path, Help("The rows to explain: CSV, xlsx, Parquet or JSONL.", positional=True)
    ]
    reference: DataOptions
    outcome: OutcomeOptions
    constraints: RuleOptions = RuleOptions()
    categorical: Annotated[_Names, Help("Columns whose numbers are codes.", "Files", "A,B")] = None
    files: TableFileOptions = TableFileOptions()
    naming: NamingOptions = NamingOptions()
    search: TabularSearchOptions = TabularSearchOptions()


@dataclass(frozen=True, kw_only=True)
class MenuRun:
    rows: Annotated[
        Path, Help("The rows to explain: CSV, xlsx, Parquet or JSONL.", positional=True)
    ]
    reference: DataOptions
    outcome: OutcomeOptions
    constraints: RuleOptions = RuleOptions()
    categorical: Annotated[_Names, Help("Columns whose numbers are codes.", "Files", "A,B")] = None
    files: TableFileOptions = TableFileOptions()
    naming: NamingOptions = NamingOptions()
    effort: Annotated[str, Help("percentile or range.", metavar="KIND")] = "range"


@dataclass(frozen=True, kw_only=True)
class RecheckRun:
    results: Annotated[Path, Help("A results file from butfor tabular.", positional=True)]
    model: Annotated[str, Help("The new model: a file, or module:name.", metavar="FILE")]
    data: Annotated[
        Path | None, Help("Reference rows, for the columns' types.", metavar="FILE")
    ] = None
    label: _Label = None
    threshold: Annotated[float | None, Help("Default: the saved one.")] = None
    proofs: Annotated[bool, Help("Establish the saved proofs again. Needs --data.")] = False
    renew: Annotated[
        Path | None,
        Help("Save new advice for rows whose own has lapsed. Needs --data.", metavar="FILE"),
    ] = None
    also: Annotated[_Names, Help("Another model that had to accept.", metavar="FILE")] = None
    glossary: Annotated[Path | None, Help("Words for the new advice.", metavar="FILE")] = None
    trust_model: _TrustModel = False
    missing: _Missing = None
    files: TableFileOptions = TableFileOptions()
