"""Results as a long table: one row a change."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from butfor._core.paths import StrPath, replacing
from butfor._core.plain import is_missing
from butfor._core.results import FeatureChange, Result

if TYPE_CHECKING:
    import pandas as pd

_INPUT = ("input", "status", "reason", "original_score")
_ANSWER = ("counterfactual", "score", "distance", "fidelity", "text")
_CHANGE = ("feature", "before", "after", "message", "start", "end")
COLUMNS = _INPUT + _ANSWER + _CHANGE

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"-\d+(\.\d+)?")


def _rows(results: Iterable[Result]) -> Iterator[tuple[Any, ...]]:
    for position, result in enumerate(results):
        head = (position, result.status, result.reason, result.score)
        if not result.counterfactuals:
            yield head + (None,) * len(_ANSWER + _CHANGE)
        for rank, found in enumerate(result.counterfactuals):
            text = found.input if isinstance(found.input, str) else None
            answer = (*head, rank, found.score, found.distance, found.fidelity, text)
            for c in found.changes:
                if isinstance(c, FeatureChange):
                    yield (*answer, c.feature, c.before, c.after, None, None, None)
                else:
                    yield (*answer, c.slot, c.before, c.after, c.message, c.start, c.end)


def to_frame(results: Iterable[Result]) -> "pd.DataFrame":
    import pandas as pd

    # `before` and `after` stay objects, or one float among them would turn 5 into 5.0.
    frame = pd.DataFrame(list(_rows(results)), columns=COLUMNS, dtype=object)
    whole = dict.fromkeys(("counterfactual", "message", "start", "end"), "Int64")
    real = dict.fromkeys(("original_score", "score", "distance", "fidelity"), float)
    return frame.astype({"input": int, **whole, **real})


def write_csv(results: Iterable[Result], path: StrPath) -> None:
    with replacing(path) as stream:
        # Without the byte order mark, Excel reads UTF-8 as cp1252.
        text = io.TextIOWrapper(stream, "utf-8-sig", "backslashreplace", newline="")
        # All text is quoted, so a `;` in it cannot start a cell where that is the delimiter.
        writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(COLUMNS)
        writer.writerows([_inert(cell) for cell in row] for row in _rows(results))
        text.detach()


def _inert(cell: Any) -> Any:
    """A cell that a spreadsheet shows, and does not run."""
    if is_missing(cell):
        return None
    if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell):
        return f"'{cell}"
    return cell
