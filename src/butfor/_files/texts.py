"""Lists of prompts or inputs: one a line, JSON, or a column of a table."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from butfor._core.errors import InputError
from butfor._core.logs import datasets, responses, telemetry
from butfor._core.logs.nodes import Node
from butfor._core.logs.reading import unwrapped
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
_OF_A_REQUEST = ("model", "instructions", "instruction", "tools", "previous_response_id")
"""Beside one of these, "input" is a part of a request, and not the whole prompt."""
_ALSO_READ = (
    *("system", "system_prompt", "instruction", "instructions"),
    *("context", "history", "documents", "images", "tools"),
)
"""Fields that a model has most likely read too."""


def read_texts(
    path: StrPath,
    *,
    column: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    no_header: bool = False,
    requests: bool = True,
    notice: Notice = quiet,
) -> list[Any]:
    """Each input of a file: a text, a list of chat messages or, with `requests`, a logged one."""
    suffix = ending(path)
    if suffix in JSON_ENDINGS:
        texts = _from_json(
            read_text(path, encoding=encoding, notice=notice), path, column, notice, requests
        )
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


def _from_json(
    text: str, path: StrPath, column: str | None, notice: Notice, requests: bool
) -> list[Any]:
    records = list(json_records(text, path))
    values = [record for _, record in records]
    if column is None and values and _are_one_conversation(values):
        return [values]
    spans = [span for value in values for span in _spans_in(value)]
    if column is None and spans:
        if not (calls := list(filter(telemetry.holds_a_request, spans))):
            raise InputError(f"No span of '{path}' has {telemetry.NO_MESSAGES}")
        if len(calls) < len(spans):
            notice(f"'{path}': {len(calls):,} of {len(spans):,} spans hold a request to a model.")
        return calls
    once = cache(notice)
    return [_from_record(record, where, path, column, once, requests) for where, record in records]


def _are_one_conversation(records: list[Any]) -> bool:
    if not all(isinstance(record, dict) for record in records):
        return False
    spoken = [r for r in records if "role" in r and r.keys() & {"content", "parts", "tool_calls"}]
    others = [record for record in records if "role" not in record and "type" in record]
    if spoken and len(spoken) + len(others) == len(records):
        return not others or responses.are_items(records)
    return datasets.are_turns(records) and all("value" in record for record in records)


def _spans_in(record: Any) -> Iterator[Any]:
    """A span or an event, or those of an export in OpenTelemetry's protocol."""
    if telemetry.is_span(record):
        yield record
    for resource in Node(record).at("resourceSpans", "resourceLogs").items():
        for scope in resource.at("scopeSpans", "scopeLogs").items():
            spans = [span.value for span in scope.at("spans", "logRecords").items()]
            yield from (span for span in spans if isinstance(span, dict))


def _from_record(
    record: Any, where: str, path: StrPath, column: str | None, notice: Notice, requests: bool
) -> Any:
    if isinstance(record, dict) and column is None:
        record = unwrapped(Node(record)).value
        if list(record) == ["messages"]:
            return record["messages"]
        if requests and _is_request(record):
            return record
    if isinstance(record, dict):
        name = _text_column(record, column, where)
        _tell_unread([key for key in record if record[key]], name, path, notice, column)
        record = record[name]
    if not (isinstance(record, str | list) or (isinstance(record, dict) and _is_request(record))):
        raise InputError(f"{where} holds {record!r:.40}, not a text, chat messages or a request.")
    return record


def _is_request(record: dict[str, Any]) -> bool:
    if record.keys() & {"messages", "conversations", "instruction", "instructions"}:
        return True
    if "input" in record:
        return bool(record.keys() & _OF_A_REQUEST) or isinstance(record["input"], list)
    return "prompt" in record and "model" in record


def _from_table(
    source: RawTable | Frames, path: StrPath, column: str | None, no_header: bool, notice: Notice
) -> list[Any]:
    if isinstance(source, RawTable):
        name = _text_column(filter(None, source.header), column, f"'{path}'")
        _tell_unread(source.header, name, path, notice, column)
        if column is None and not no_header and name.lower() not in _USUAL_NAMES:
            notice(
                f"'{path}': {name!r:.80} is read as the heading, and each row below as an input. "
                "If the file has no header: --no-header."
            )
        index = source.header.index(name)
        return [text for block in body(source, []) for text in block.columns[index].to_pylist()]
    frame = next(source())
    name = _text_column(frame.columns, column, f"'{path}'")
    _tell_unread(frame.columns, name, path, notice, column)
    return list(frame[name].fillna(""))


def _tell_unread(
    columns: Iterable[str], read: str, path: StrPath, notice: Notice, asked: str | None
) -> None:
    for name in columns if asked is None else ():
        if name != read and name.strip().lower() in _ALSO_READ:
            notice(f"'{path}': only {read!r} is read, so the model does not get {name!r}.")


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
