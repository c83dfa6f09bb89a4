"""Results as a long table: one row a change."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from butfor._core.paths import StrPath, replacing
from butfor._core.plain import Interval, is_missing
from butfor._core.results import Counterfactual, FeatureChange, Result, TextChange
from butfor._report.diffs import pair_in
from butfor._report.terms import identifier
from butfor._report.wording import printable

if TYPE_CHECKING:
    import pandas as pd

_INPUT = ("input", "status", "reason", "original_score")
_ANSWER = ("counterfactual", "score", "distance", "fidelity", "text")
_CHANGE = ("feature", "before", "after", "message", "start", "end")
_ADVICE = ("derived", "minimum", "effort", "survival")
_PERSON = ("id", "reasons", "reason_codes")
_PROOF = ("proof", "lower_bound", "region")
COLUMNS = (*_INPUT, *_ANSWER, *_CHANGE, *_ADVICE, *_PERSON, "place", *_PROOF)

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"-\d+(\.\d+)?")


def _rows(results: Iterable[Result]) -> Iterator[tuple[Any, ...]]:
    for position, result in enumerate(results):
        head = (position, result.status, result.reason, result.score)
        names = "; ".join(str(reason.feature) for reason in result.reasons)
        codes = [reason.code or "" for reason in result.reasons]
        label = identifier(result.id) if isinstance(result.id, list) else result.id
        person = (label, names or None, "; ".join(codes) if any(codes) else None)
        if not result.counterfactuals:
            blank = (None,) * len(_ANSWER + _CHANGE + _ADVICE)
            yield (*head, *blank, *person, None, *_proof(result, 0), None)
        for rank, found in enumerate(result.counterfactuals):
            text = found.input if isinstance(found.input, str) else None
            text = "\n".join(pair_in(found.input)) or text
            answer = (*head, rank, found.score, found.distance, found.fidelity, text)
            for change in found.changes:
                advice = (
                    bool(change.derived),
                    _minimum(found, change),
                    found.effort,
                    found.survival,
                )
                rest = getattr(change, "place", None), *_proof(result, rank), _region(found, change)
                yield (*answer, *_change(change), *advice, *person, *rest)


def _change(c: FeatureChange | TextChange) -> tuple[Any, ...]:
    if isinstance(c, FeatureChange):
        return c.feature, c.before, c.after, None, None, None
    return c.slot, c.before, c.after, c.message, c.start, c.end


def _minimum(answer: Counterfactual, change: FeatureChange | TextChange) -> Any:
    """The column's value in the answer's bare minimum, which may leave it as it is."""
    if not (answer.minimum and isinstance(change, FeatureChange)):
        return None
    return next((c.after for c in answer.minimum if c.feature == change.feature), change.before)


def _proof(result: Result, rank: int) -> tuple[str | None, float | None]:
    """A proof is about the first answer."""
    if result.proof is None or rank:
        return None, None
    kind = result.proof.kind
    return kind, None if kind == "impossible" else result.proof.lower_bound


def _region(answer: Counterfactual, change: FeatureChange | TextChange) -> str | None:
    if not (answer.region and isinstance(change, FeatureChange)):
        return None
    values = answer.region.get(change.feature, ())
    return (" to " if isinstance(values, Interval) else "; ").join(map(str, values)) or None


def to_frame(results: Iterable[Result]) -> "pd.DataFrame":
    import pandas as pd

    # `before` and `after` stay objects, or one float among them would turn 5 into 5.0.
    frame = pd.DataFrame(list(_rows(results)), columns=COLUMNS, dtype=object)
    whole = dict.fromkeys(("counterfactual", "message", "start", "end"), "Int64")
    real = ("original_score", "score", "distance", "fidelity", "effort", "survival", "lower_bound")
    frame = frame.astype({"input": int, "derived": bool, **whole, **dict.fromkeys(real, float)})
    return frame.assign(id=id_column(frame["id"].tolist()))


def id_column(ids: list[Any]) -> "pd.Series":
    """Of their own dtype, unless some are missing: whole numbers would then become floats."""
    import pandas as pd

    column = pd.Series([identifier(i) if isinstance(i, list) else i for i in ids], dtype=object)
    return column if column.hasnans else column.infer_objects()


def write_csv(results: Iterable[Result], path: StrPath) -> None:
    write_table(COLUMNS, _rows(results), path)


def write_table(columns: Iterable[str], rows: Iterable[Iterable[Any]], path: StrPath) -> None:
    with replacing(path) as stream:
        # Without the byte order mark, Excel reads UTF-8 as cp1252.
        text = io.TextIOWrapper(stream, "utf-8-sig", "backslashreplace", newline="")
        # All text is quoted, so a `;` in it cannot start a cell where that is the delimiter.
        writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(columns)
        writer.writerows([inert(cell) for cell in row] for row in rows)
        text.detach()


def inert(cell: Any) -> Any:
    """A cell that a spreadsheet shows, and does not run."""
    if is_missing(cell):
        return None
    if not isinstance(cell, str):
        return cell
    is_formula = _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
    lines = (printable(line, keep_lines=True) for line in cell.split("\r"))
    return "'" * bool(is_formula) + "\r".join(lines)
