"""Lists of prompts or inputs: one a line, JSON, or a column of a table."""

from collections.abc import Iterable
from typing import Any

from butfor._core.errors import InputError
from butfor._core.paths import StrPath
from butfor._files.decoding import Notice, quiet, read_text
from butfor._files.json_text import JSON_ENDINGS, json_records
from butfor._files.opening import File, ending
from butfor._files.tables import Naming
from butfor._files.tables.formats.sources import BINARY_ENDINGS, Frames, open_source
from butfor._files.tables.headings import find_column
from butfor._files.tables.layout import RawTable, body

_TABLE_ENDINGS = (".csv", ".tsv", *BINARY_ENDINGS)
_USUAL_NAMES = ("prompt", "text", "input")


def read_texts(
    path: StrPath,
    *,
    column: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    no_header: bool = False,
    notice: Notice = quiet,
) -> list[Any]:
    """Each input of a file: a text, a list of chat messages or a logged request."""
    suffix = ending(path)
    if suffix in JSON_ENDINGS:
        texts = _from_json(read_text(path, encoding=encoding, notice=notice), path, column)
    elif suffix in _TABLE_ENDINGS or column is not None:
        naming = Naming(no_header, expected=[column] if column else _USUAL_NAMES)
        source = open_source(File(path), sheet, encoding, naming, notice, spaces=False)
        texts = _from_table(source, path, column, no_header, notice)
    else:
        lines = read_text(path, encoding=encoding, notice=notice).split("\n")
        texts = [line.strip() for line in lines if line.strip()]
    if not texts:
        raise InputError(f"'{path}' holds no inputs.")
    return texts


def _from_json(text: str, path: StrPath, column: str | None) -> list[Any]:
    records = list(json_records(text, path))
    if column is None and records and all(_is_message(record) for _, record in records):
        return [[record for _, record in records]]  # One conversation.
    return [_from_record(record, where, column) for where, record in records]


def _is_message(record: Any) -> bool:
    return isinstance(record, dict) and "role" in record and "content" in record


def _from_record(record: Any, where: str, column: str | None) -> Any:
    if isinstance(record, dict):
        if column is None and isinstance(record.get("body"), dict):  # OpenAI's batch format.
            record = record["body"]
        if column is None and "messages" in record:
            return record if len(record) > 1 else record["messages"]
        if column is None and "prompt" in record and "model" in record:
            return record
        record = record[_text_column(record, column, where)]
    if not isinstance(record, str | list):
        raise InputError(f"{where} holds {record!r:.40}, not a text or chat messages.")
    return record


def _from_table(
    source: RawTable | Frames, path: StrPath, column: str | None, no_header: bool, notice: Notice
) -> list[Any]:
    if isinstance(source, RawTable):
        name = _text_column(filter(None, source.header), column, f"'{path}'")
        if column is None and not no_header and name.lower() not in _USUAL_NAMES:
            notice(
                f"'{path}': {name!r:.80} is read as the heading, and each row below as an input. "
                "If the file has no header: --no-header."
            )
        index = source.header.index(name)
        return [text for block in body(source, []) for text in block.columns[index].to_pylist()]
    frame = next(source())
    return list(frame[_text_column(frame.columns, column, f"'{path}'")].fillna(""))


def _text_column(columns: Iterable[str], wanted: str | None, where: str) -> Any:
    names = list(columns)
    if wanted is not None:
        try:
            return find_column(wanted, names)
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
    usual = [name for name in names if name.strip().lower() in _USUAL_NAMES] or names
    if len(usual) != 1:
        raise InputError(f"{where} has the fields {names}. Name the text with --column.")
    return usual[0]
