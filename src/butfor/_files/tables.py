"""The one reader of users' tables: CSV, spreadsheets, Parquet and JSON Lines."""

import io
import math
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from butfor._core.errors import InputError, check_choice, suggest
from butfor._core.paths import StrPath
from butfor._files.cells import RawColumn, decimal_marks
from butfor._files.decoding import Notice, NotTextError, decode, quiet, read_bytes
from butfor._files.delimited import read_delimited
from butfor._files.json_text import JSON_ENDINGS, json_records
from butfor._files.layout import RawTable
from butfor._files.spreadsheets import open_workbook, read_sheet

BINARY_ENDINGS = (".xlsx", ".xlsm", ".xls", ".ods", ".parquet")
_INDEX_HEADING = re.compile(r"|Unnamed: \d+")


def read_table(
    path: StrPath,
    *,
    decimal: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    like: pd.DataFrame | None = None,
    notice: Notice = quiet,
) -> pd.DataFrame:
    """Read a table. With `like`, its headings and cell types follow that reference frame.

    A few rows cannot show what a column is: `1` may be a category there, and `NA` missing.
    """
    if decimal is not None:
        check_choice("decimal mark", decimal, ".,")
    source = read_source(path, sheet, encoding, notice)
    names = source.header if isinstance(source, RawTable) else list(source.columns)
    names = matched(names, [] if like is None else like.columns, path)
    if isinstance(source, RawTable):
        frame = _typed(replace(source, header=names), f"'{path}'", decimal, like, notice)
    else:
        frame = source.set_axis(names, axis="columns")
    if frame.empty:
        raise InputError(f"'{path}' has a header and no rows.")
    return _with_index(frame, path)


def read_source(
    path: StrPath, sheet: str | None, encoding: str | None, notice: Notice
) -> RawTable | pd.DataFrame:
    """A file's cells, or a frame where the format has types of its own.

    Exports are often misnamed, so only JSON is told by its ending.
    """
    data, ending = read_bytes(path), Path(path).suffix.lower()
    try:
        text = decode(data, path, encoding, notice)
    except NotTextError as not_text:
        book = open_workbook(data)
        return read_sheet(book, path, sheet, notice) if book else _parquet(data, path, not_text)
    if ending in JSON_ENDINGS:
        return _json_frame(text, path)
    return read_delimited(text, path, notice)


def _parquet(data: bytes, path: StrPath, not_text: NotTextError) -> pd.DataFrame:
    try:
        return pd.read_parquet(io.BytesIO(data))
    except (ValueError, OSError) as error:
        if Path(path).suffix.lower() not in BINARY_ENDINGS:
            raise not_text from None
        raise InputError(
            f"Cannot read '{path}' as a spreadsheet or as Parquet. "
            "If it is damaged or has a password, export it again."
        ) from error


def find_column(name: str, columns: Iterable[Any]) -> Any:
    """The column that a user's spelling stands for."""
    columns = list(columns)
    alike = [name] if name in columns else [c for c in columns if folded(c) == folded(name)]
    if len(alike) != 1:
        raise InputError(f"Column {name!r} is not in the data. {suggest(name, columns)}")
    return alike[0]


def folded(name: object) -> str:
    """A heading, less its case and the way that its words are joined."""
    return re.sub(r"[\s_-]+", " ", str(name)).strip().casefold()


def matched(names: list[Any], reference: Iterable[Any], path: StrPath) -> list[Any]:
    """A file's headings, each in the reference's spelling where that has one."""
    known = list(reference)
    spelling = {folded(name): name for name in known}
    names = [name if name in known else spelling.get(folded(name), name) for name in names]
    for name, count in Counter(names).items():
        if count > 1:
            what = f"the heading {name!r}" if name else "no heading"
            raise InputError(f"'{path}' has {count} columns with {what}. Give each its own.")
    return names


def _typed(
    table: RawTable, where: str, decimal: str | None, like: pd.DataFrame | None, notice: Notice
) -> pd.DataFrame:
    lines = [line for line, _ in table.rows]
    cells = zip(*(row for _, row in table.rows), strict=True)
    columns = [RawColumn(name, own, lines) for name, own in zip(table.header, cells, strict=False)]
    _check_has_header(table.header, where)
    kinds = {} if like is None else {name: _kind(like[name]) for name in like.columns}
    numeric = [column for column in columns if kinds.get(column.name) != "text"]
    whole = {name for name, kind in kinds.items() if kind == "whole"}
    marks = {} if decimal else decimal_marks(numeric, whole, table.delimiter, where)
    typed = {}
    for column in columns:
        kind, mark = kinds.get(column.name), decimal or marks.get(column.name, ".")
        if kind == "text":
            typed[column.name] = column.as_text()
        elif kind in ("whole", "number"):
            typed[column.name] = column.as_numbers(mark, where, notice)
        else:
            typed[column.name] = column.typed(mark, where, notice)
    return pd.DataFrame(typed)


def _check_has_header(header: list[Any], where: str) -> None:
    names = [str(name) for name in header if name != ""]
    positions = [str(number) for number in range(len(names))]  # What pandas calls bare columns.
    if len(names) > 1 and names != positions and all(re.fullmatch(r"-?[\d.,]+", n) for n in names):
        raise InputError(f"{where} starts with numbers. Add a header that names the columns.")


def _kind(column: pd.Series) -> str | None:
    values = column.cat.categories if column.dtype == "category" else column.dropna()
    kinds = {"string": "text", "integer": "whole", "floating": "number"}
    return kinds.get(pd.api.types.infer_dtype(values))


def _json_frame(text: str, path: StrPath) -> pd.DataFrame:
    records = []
    for where, record in json_records(text, path):
        if not isinstance(record, dict) or any(type(v) in (dict, list) for v in record.values()):
            raise InputError(f'{where} is not a row such as {{"age": 41, "job": "nurse"}}.')
        records.append({key.strip(): math.nan if v is None else v for key, v in record.items()})
    if not records:
        raise InputError(f"'{path}' is empty.")
    return pd.DataFrame(records)


def _with_index(frame: pd.DataFrame, path: StrPath) -> pd.DataFrame:
    """Take the row labels that pandas or R wrote out of the features."""
    name, first = str(frame.columns[0]), frame.iloc[:, 0]
    counts = pd.api.types.is_integer_dtype(first) and first.diff().iloc[1:].eq(1).all()
    is_index = _INDEX_HEADING.fullmatch(name) or (name.lower() in ("index", "#") and counts)
    if frame.shape[1] > 1 and is_index:
        frame = frame.set_index(frame.columns[0]).rename_axis(None)
    if "" in frame.columns:
        position = list(frame.columns).index("") + 1
        raise InputError(f"Column {position} of '{path}' has values and no heading. Name it.")
    return frame
