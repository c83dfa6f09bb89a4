"""What each route takes and gives. None of it can hold a path, a formula or a model's name."""

import re
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, PlainValidator

MOST_ANSWERS = 20
MOST_CURVE_VALUES = 4000
"""In all of a request's curves together."""

_MOST_COLUMNS, _LONGEST_TEXT, _LARGEST = 20_000, 20_000, 1e300


def _cell(value: Any) -> Any:
    if isinstance(value, list | dict):
        raise ValueError("a cell holds one number, text, true, false or null")
    if isinstance(value, str) and len(value) > _LONGEST_TEXT:
        raise ValueError(f"a cell holds at most {_LONGEST_TEXT:,} characters")
    if isinstance(value, str) and re.search("[\ud800-\udfff]", value):
        raise ValueError("this text holds half of a surrogate pair")
    if isinstance(value, int | float) and abs(value) >= _LARGEST:
        raise ValueError("this number is too large")
    return value


Cell = Annotated[Any, PlainValidator(_cell, json_schema_input_type=float | str | bool | None)]
Cells = Annotated[dict[str, Cell], Field(max_length=_MOST_COLUMNS)]
Preference = Literal[
    "balanced", "few_changes", "easiest", "safest", "similar_cases", "typical",
    "a", "b", "c", "d", "e",
]  # fmt: skip

_Names = Annotated[list[str], Field(max_length=_MOST_COLUMNS)]
_End = Annotated[float, Field(gt=-_LARGEST, lt=_LARGEST)] | None


class _Request(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, use_attribute_docstrings=True)


class Limits(_Request):
    """What one person can and cannot do. The server's own rules hold as well."""

    fixed: _Names = []
    """Columns that never change."""
    only_increase: _Names = []
    """Columns that never fall."""
    only_decrease: _Names = []
    """Columns that never rise."""
    ranges: dict[str, Annotated[list[_End], Field(min_length=2, max_length=2)]] = {}
    """For a number, `[low, high]`. null stands for the data's extreme."""
    allowed: dict[str, Annotated[list[Cell], Field(min_length=1, max_length=1000)]] = {}
    """The only values that a column may change to."""
    costs: dict[str, Annotated[float, Field(ge=1e-6, le=1e6)]] = {}
    """How many times harder a column is to change than the others."""
    max_changes: Annotated[int, Field(ge=1, le=_MOST_COLUMNS)] | None = None
    """The most columns that one answer changes."""


class RowRequest(_Request):
    row: Cells
    """A value for each of the data's columns. null is a missing value."""
    changes: Cells = {}
    """New values to try. Derived columns follow them, unless they are given too."""


class ScoreRequest(RowRequest):
    """A row to score."""

    curves: dict[str, Annotated[list[Cell], Field(max_length=MOST_CURVE_VALUES)]] = {}
    """By column, values to score one at a time with the rest of the row as it is."""


class RulesRequest(RowRequest):
    """A row with its person's limits."""

    constraints: Limits | None = None


class ExplainRequest(RulesRequest):
    """A row to explain. An option that is left out is as the server was started with."""

    id: Cell = None
    """Becomes the result's `id`, unless the row holds the server's column of identifiers."""
    prefer: Preference | None = None
    """What makes an answer good."""
    count: Annotated[int, Field(ge=1, le=MOST_ANSWERS)] | None = None
    """The most answers."""
    method: Literal["auto", "exact", "tcol"] | None = None
    """With "exact", one answer and its proof, under "easiest" or "few_changes"."""
    effort: Literal["percentile", "range"] | None = None
    """How a number's move is measured."""
    survival: Annotated[float, Field(ge=0.5, lt=1)] | None = None
    """The wanted chance that an answer outlasts a retraining."""
    regions: bool | None = None
    """Widen each answer to all the values that would do."""
    reasons: Annotated[int, Field(ge=0, le=20)] | None = None
    """The most reasons."""
    seed: Annotated[int, Field(ge=0, lt=2**63)] | None = None
    """The same seed gives the same answers."""
    words: bool = False
    """Add `words`, the result as butfor's page shows it. Its form may change in any release."""


class PeopleRequest(_Request):
    q: Annotated[str, Field(max_length=200)] = ""
    start: Annotated[int, Field(ge=0, le=2**53)] = 0
    rejected: bool = False


class PersonRequest(_Request):
    number: Annotated[int, Field(ge=0, le=2**53)]
    """From 1. With 0, a row of typical values."""


class _Reply(BaseModel):
    """Replies are built as plain data. These classes only describe them."""

    model_config = ConfigDict(use_attribute_docstrings=True)


class Refusal(_Reply):
    detail: str
    """What is wrong, and the way out."""
    field: str | None
    """The header or the part of the request that is at fault, such as "row.income"."""


class Curve(_Reply):
    scores: list[float]
    accepted: list[bool]


class Score(_Reply):
    row: dict[str, Any]
    """The row that was scored: with the changes, and the derived columns that follow."""
    score: float
    """The target's probability, or the prediction."""
    cutoff: float | None
    """The chance at which the decision turns, where there is one."""
    accepted: bool
    outcome: Any
    """The class that the model gives."""
    notes: list[str]
    curves: dict[str, Curve]


class Relaxation(_Reply):
    rule: str
    """The kind of limit, such as "fixed"."""
    column: str | None
    standing: bool
    """True for one of the server's own rules, which no request can lift."""
    text: str
    verdict: Literal["enough", "impossible", "not_found", "not_tried"]
    """Whether lifting it alone gives an answer. "impossible" is a proof that it does not."""
    answer: dict[str, Any] | None
    """The verified answer without it, as a counterfactual of the results file."""


class Relaxations(_Reply):
    limits: list[Relaxation]
