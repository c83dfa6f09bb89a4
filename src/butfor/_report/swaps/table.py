"""An audit of swaps as a long table: one row a version."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from butfor._core.swaps import SwapAudit
from butfor._report.diffs import pair_in

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = ("input", "group", "version", "score", "decision", "text", "left_out")


def rows(audit: SwapAudit) -> Iterator[tuple[Any, ...]]:
    for position, text in enumerate(audit.texts):
        if not text.versions:
            yield position, None, None, None, None, as_text(text.original), text.left_out
        for at, version in enumerate(text.versions):
            figures = (at % 2 + 1, version.score, version.decision)
            yield position, version.group, *figures, as_text(version.text), None


def as_text(given: Any) -> str:
    return "\n".join(pair_in(given)) or str(given)


def to_frame(audit: SwapAudit) -> "pd.DataFrame":
    import pandas as pd

    frame = pd.DataFrame(list(rows(audit)), columns=COLUMNS, dtype=object)
    return frame.astype({"input": int, "version": "Int64", "score": float})
