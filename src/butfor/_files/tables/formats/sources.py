"""What kind of table a file is. Exports are often misnamed, so only JSON is told by its ending."""

import math
from collections.abc import Callable, Iterator
from itertools import islice

import pandas as pd

from butfor._core.errors import InputError
from butfor._files.decoding import Notice, NotTextError, TextFile
from butfor._files.json_text import JSON_ENDINGS, streamed_records
from butfor._files.limits import CELLS, check_width
from butfor._files.opening import File, ending
from butfor._files.tables.formats.arff import is_arff, read_arff
from butfor._files.tables.formats.delimited import read_delimited
from butfor._files.tables.formats.parquet import is_parquet, parquet_frames
from butfor._files.tables.formats.spreadsheets import read_workbook
from butfor._files.tables.header import Naming
from butfor._files.tables.layout import RawTable

BINARY_ENDINGS = (".xlsx", ".xlsm", ".xls", ".ods", ".parquet")
_JSON_ROWS_AT_ONCE = 20_000

Frames = Callable[[], Iterator[pd.DataFrame]]
"""Reads a format that has types of its own, afresh at each call."""


def open_source(
    file: File,
    sheet: str | None,
    encoding: str | None,
    naming: Naming,
    notice: Notice,
    *,
    whole: bool = True,
    spaces: bool = True,
) -> RawTable | Frames:
    """With `whole`, `Frames` gives one frame. Without `spaces`, those never separate columns."""
    try:
        text = TextFile(file, encoding, notice)
    except NotTextError:
        if is_parquet(file):
            return lambda: parquet_frames(file, whole=whole)
        if table := read_workbook(file, sheet, naming, notice):
            return table
        if ending(file.path) not in BINARY_ENDINGS:
            raise
        raise InputError(
            f"Cannot read '{file.path}' as a spreadsheet or as Parquet. "
            "If it is damaged or has a password, export it again."
        ) from None
    if ending(file.path) in JSON_ENDINGS:
        return lambda: _json_frames(text, None if whole else _JSON_ROWS_AT_ONCE)
    if is_arff(text):
        return read_arff(text)
    return read_delimited(text, naming, notice, spaces=spaces)


def _json_frames(text: TextFile, size: int | None) -> Iterator[pd.DataFrame]:
    rows, file, count = _json_rows(text), text.file, 0
    while records := list(islice(rows, size)):
        # Rows that each have keys of their own make a square of empty cells.
        width, count = len(set().union(*records)), count + len(records)
        check_width(width, file.path)
        CELLS.check(width * count, file.size, file.path, "Give all its rows the same keys.")
        yield pd.DataFrame(records)
    if not count:
        raise InputError(f"'{file.path}' is empty.")


def _json_rows(text: TextFile) -> Iterator[dict[str, object]]:
    for where, record in streamed_records(text):
        if not isinstance(record, dict) or any(type(v) in (dict, list) for v in record.values()):
            raise InputError(f'{where} is not a row such as {{"age": 41, "job": "nurse"}}.')
        yield {key.strip(): math.nan if v is None else v for key, v in record.items()}
