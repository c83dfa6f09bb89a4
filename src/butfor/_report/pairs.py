"""Verified edits of texts as data: each beside its original, with the model's two labels."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from butfor._core.errors import InputError
from butfor._core.paths import replacing
from butfor._core.plain import ordinary, plain
from butfor._core.results import Result
from butfor._report.diffs import pair_in
from butfor._report.frame import inert, write_table

if TYPE_CHECKING:
    import pandas as pd

_SIDE = ("text", "text_pair", "label", "score")
_WIDE = ("input", *_SIDE, *(f"counterfactual_{name}" for name in _SIDE), "notes")
_LONG = ("input", "is_counterfactual", *_SIDE, "notes")


def _side(given: Any, label: Any, score: float | None) -> tuple[Any, ...]:
    return *(pair_in(given) or (given, None)), label, score


def _rows(results: Iterable[Result], long: bool) -> Iterator[tuple[Any, ...]]:
    for position, result in enumerate(results):
        if result.kind != "decision":
            raise InputError(
                f"Pairs are for decisions on texts, and these are {result.kind} results. "
                "Use to_frame, or butfor report --out FILE.csv."
            )
        original = _side(result.original, result.outcome, result.score)
        edits = [_side(found.input, found.outcome, found.score) for found in result.counterfactuals]
        notes = " ".join(result.notes)
        if not long:
            yield from ((position, *original, *edit, notes) for edit in edits)
        elif edits:
            yield position, False, *original, notes
            yield from ((position, True, *edit, notes) for edit in edits)


def to_pairs(results: Iterable[Result], *, long: bool) -> "pd.DataFrame":
    import pandas as pd

    frame = pd.DataFrame(list(_rows(results, long)), columns=_LONG if long else _WIDE, dtype=object)
    unused = [name for name in frame if name.endswith("_pair") and frame[name].isna().all()]
    # Whole numbers as labels would become floats beside an original that got no label.
    typed = {name: frame[name].infer_objects() for name in frame if not frame[name].hasnans}
    return frame.assign(**typed).drop(columns=unused)


def write_pairs(pairs: "pd.DataFrame", path: Path) -> int:
    """The number of texts that a CSV file holds with a guard, and so not exactly."""
    ending, rows = path.suffix.lower(), plain(pairs.to_numpy(dtype=object))
    if ending == ".csv":
        write_table(pairs.columns, rows, path)
        texts = pairs.filter(like="text").to_numpy(dtype=object).ravel()
        return sum(isinstance(text, str) and inert(text) != text for text in texts)
    if ending not in (".jsonl", ".parquet"):
        raise InputError(
            f"Cannot tell what to write to '{path}'. Name it .jsonl, .parquet or .csv."
        )
    with replacing(path) as stream:
        if ending == ".parquet":
            pairs.to_parquet(stream, index=False)
        else:
            records = (ordinary(dict(zip(pairs.columns, row, strict=True))) for row in rows)
            stream.writelines(json.dumps(record).encode() + b"\n" for record in records)
    return 0
