"""The audit of a population, as plain data, and its file: one JSON object."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from butfor._core.actions import Actions
from butfor._core.errors import InputError, first_line
from butfor._core.gaps import Gap
from butfor._core.paths import StrPath, replacing
from butfor._core.plain import decode_object, encode

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 1

Standing = Literal["accepted", "has_recourse", "impossible", "not_found", "failed"]

SMALL_GROUP = 30
"""Under this many rejected rows, only a gross gap can show."""

QUANTILES = (0.1, 0.25, 0.5, 0.75, 0.9)

REST = "everyone else"
"""The second side of a gap that sets one group or subgroup against all other rejected rows."""


@dataclass(frozen=True)
class Group:
    """One group's figures. Rows that failed count in none but `failed`."""

    name: Any
    """A value or a band's name; None for a missing value; a tuple of those for several columns."""
    label: str
    """The same in the glossary's words."""
    rows: int
    rejected: int
    impossible: int
    not_found: int
    failed: int
    is_small: bool
    effort: float | None
    """The mean over all the rejected rows, none of which counts more than `Audit.ceiling`."""
    quantiles: tuple[float | None, ...]
    """Of the rejected rows' least effort, at `QUANTILES`. None falls among those with no way."""
    curve: tuple[int, ...]
    """How many rejected rows can be accepted within each of `Audit.efforts`."""
    usual_change: str | None
    """What its answers ask for most often, in words and in the column's own units."""

    @property
    def no_recourse(self) -> int:
        return self.impossible + self.not_found


@dataclass(frozen=True)
class Condition:
    column: Any
    test: Literal["<", ">=", "==", "!="]
    value: Any
    """None stands for a missing value."""


@dataclass(frozen=True)
class Subgroup:
    """A description that was found on half of the rejected rows, and confirmed on the rest."""

    text: str
    conditions: tuple[Condition, ...]
    gap: Gap
    """On the confirming half. Its "no_recourse" sets the subgroup against everyone else; its
    "effort" sets two groups against each other within the subgroup."""
    figures: tuple[float, float]
    """The two shares or means of which `gap` is the difference."""
    elsewhere: float | None
    """For effort, the same difference outside the subgroup."""
    confirmed_on: int
    """How many of its rows are in the confirming half."""
    people: tuple[int, ...] = field(repr=False)
    """The positions of all of its rejected rows."""


@dataclass(frozen=True)
class Dependence:
    """Whose decision flips when one column takes another group's value."""

    column: Any
    label: str
    is_read: bool
    """False where the model never sees the column."""
    total: int = 0
    """The rows that were tested."""
    would_be_accepted: tuple[int, ...] = field(default=(), repr=False)
    """The positions of the rejected rows that some other value gets accepted."""
    would_be_rejected: tuple[int, ...] = field(default=(), repr=False)

    @property
    def count(self) -> int:
        return len(self.would_be_accepted) + len(self.would_be_rejected)

    @property
    def rate(self) -> float:
        return self.count / self.total if self.total else 0.0


@dataclass(frozen=True)
class People:
    """The rows, column by column, in the order of the input and of the results file."""

    id: tuple[Any, ...]
    group: tuple[int, ...]
    """A position in `Audit.groups`."""
    standing: tuple[Standing, ...]
    effort: tuple[float | None, ...]
    advice: tuple[str, ...]
    """The least change; or why there is none, or why the row failed."""
    action: tuple[int | None, ...]
    """The position of the cheapest common action that is enough."""


@dataclass(frozen=True)
class Audit:
    """Who is rejected, who has no way out, and who must do more. Plain data, and no model.

    Attributes:
        findings: What was found, or that nothing was, in sentences.
        by: The columns that make the groups.
        groups: For each group: its `name` and `label`; the counts `rows`, `rejected`,
            `no_recourse`, `impossible`, `not_found` and `failed`; `is_small`; and its mean
            `effort`, its `quantiles`, its `curve` and its `usual_change`.
        gaps: A `Gap` for each pair of groups in "effort", "no_recourse" and "rejected". The
            significant ones come first, and in each the group that is worse off.
        subgroups: Each confirmed description: its `text`, `conditions`, `gap` and `people`.
        dependence: For each `column` of `by`, the `count` and `rate` of decisions that flip when
            it alone changes.
        actions: The common `Actions`.
        ceiling: The effort that a person without recourse counts as. Nobody counts more.
        efforts: The efforts at which each group's `curve` is taken.
        people: The rows, column by column. `to_frame` makes a table of them.
        notes: What was guessed, held fixed or left out.
        settings: The options that affect the results.
        provenance: The `date` of the audit, and the `model` and the `data` in words.

    Example:
        >>> import pandas as pd
        >>> rows = pd.DataFrame({"income": range(100), "sex": ["F"] * 25 + ["M"] * 75})
        >>> explainer = butfor.TabularExplainer(lambda r: r.income >= 50, rows[["income"]], True)
        >>> [(g.name, g.rejected, g.rows) for g in explainer.audit(rows, by="sex").groups]
        [('F', 25, 25), ('M', 25, 75)]
    """

    findings: tuple[str, ...]
    by: tuple[Any, ...]
    groups: tuple[Group, ...]
    gaps: tuple[Gap, ...]
    subgroups: tuple[Subgroup, ...]
    dependence: tuple[Dependence, ...]
    actions: Actions
    ceiling: float | None
    efforts: tuple[float, ...] = field(repr=False)
    people: People = field(repr=False)
    notes: tuple[str, ...] = ()
    settings: dict[str, Any] = field(default_factory=dict, repr=False)
    provenance: dict[str, str] = field(default_factory=dict, repr=False, compare=False)

    def __str__(self) -> str:
        from butfor._report.audits.text import audit_text

        return audit_text(self)

    def _repr_html_(self) -> str:
        from butfor._report.audits.page import notebook_cell

        return notebook_cell(self)

    def to_html(self) -> str:
        """The report: the findings, the charts, and the people behind each figure.

        Returns:
            One page that needs no other file and no network.

        Example:
            >>> import pandas as pd
            >>> data = pd.DataFrame({"income": range(100)})
            >>> explainer = butfor.TabularExplainer(lambda rows: rows.income >= 50, data, True)
            >>> "Findings" in explainer.audit(data).to_html()
            True
        """
        from butfor._report.audits.page import page

        return page(self)

    def to_frame(self) -> "pd.DataFrame":
        """The people as a table.

        Returns:
            A DataFrame with a line for each row, in their order: its `id`, `group`, `standing`,
            least `effort` and `advice`, and the position of its cheapest common `action`.

        Example:
            >>> import pandas as pd
            >>> data = pd.DataFrame({"income": range(100)})
            >>> explainer = butfor.TabularExplainer(lambda rows: rows.income >= 50, data, True)
            >>> explainer.audit(data).to_frame().advice[40]
            'Raise income from 40 to 50'
        """
        import pandas as pd

        names = [self.groups[place].name for place in self.people.group]
        frame = pd.DataFrame(vars(self.people) | {"group": pd.Series(names, dtype=object)})
        return frame.astype({"effort": float, "action": "Int64"})

    def to_json(self) -> str:
        """The whole audit, as `save` writes it.

        Returns:
            One object of strict JSON, with the audit's fields and its `audit_format`.

        Example:
            >>> import json
            >>> import pandas as pd
            >>> data = pd.DataFrame({"income": range(100)})
            >>> explainer = butfor.TabularExplainer(lambda rows: rows.income >= 50, data, True)
            >>> json.loads(explainer.audit(data).to_json())["groups"][0]["rejected"]
            50
        """
        return json.dumps({"audit_format": FORMAT, **encode(self)}, allow_nan=False)

    def save(self, path: StrPath) -> None:
        """Write the audit as JSON, which `Audit.load` reads.

        Args:
            path: The file. One that exists is replaced, once the new one is complete.

        Raises:
            InputError: The file cannot be written.

        Example:
            >>> import pandas as pd
            >>> data = pd.DataFrame({"income": range(100)})
            >>> explainer = butfor.TabularExplainer(lambda rows: rows.income >= 50, data, True)
            >>> explainer.audit(data).save("loans.audit.json")
        """
        with replacing(path) as stream:
            stream.write(self.to_json().encode() + b"\n")

    @classmethod
    def load(cls, path: StrPath) -> "Audit":
        """Open a saved audit. It needs neither the model nor the rows.

        Args:
            path: A file from `save`, or the .audit.json file that `butfor audit --out` writes.

        Returns:
            The `Audit`.

        Raises:
            InputError: The file cannot be read, holds something else, or has a newer format.

        Example:
            >>> import pandas as pd
            >>> data = pd.DataFrame({"income": range(100)})
            >>> explainer = butfor.TabularExplainer(lambda rows: rows.income >= 50, data, True)
            >>> audit = explainer.audit(data)
            >>> audit.save("loans.audit.json")
            >>> butfor.Audit.load("loans.audit.json") == audit
            True
        """
        from pydantic import TypeAdapter, ValidationError

        try:
            return TypeAdapter(cls).validate_python(_with_tuples(_record(path)))
        except ValidationError as error:
            fault = error.errors()[0]
            where = ".".join(map(str, fault["loc"]))
            raise InputError(f"'{path}' is not a butfor audit: {where}: {fault['msg']}.") from error


def _record(path: StrPath) -> dict[str, Any]:
    way_out = "Give a file from Audit.save, or the .audit.json file of butfor audit --out."
    try:
        record = json.loads(Path(path).read_bytes(), object_hook=decode_object)
    except OSError as error:
        raise InputError(f"Cannot read '{path}': {error.strerror}.") from error
    except (ValueError, TypeError, ArithmeticError, RecursionError) as error:
        raise InputError(f"'{path}' is no audit ({first_line(error)}). {way_out}") from error
    if not isinstance(record, dict) or type(record.get("audit_format")) is not int:
        raise InputError(f"'{path}' is no audit. {way_out}")
    if record["audit_format"] > FORMAT:
        raise InputError(
            f"'{path}' has format {record['audit_format']}, and this butfor reads up to format "
            f"{FORMAT}. Upgrade butfor to open it."
        )
    return record


def _with_tuples(value: Any) -> Any:
    """JSON has only lists, and a crossed group's name is a tuple. Settings keep their lists."""
    if isinstance(value, list):
        return tuple(map(_with_tuples, value))
    if isinstance(value, dict):
        return {key: v if key == "settings" else _with_tuples(v) for key, v in value.items()}
    return value
