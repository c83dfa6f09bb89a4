"""CSV files, with any of the usual delimiters, read a block at a time."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from butfor._core.errors import InputError
from butfor._core.paths import StrPath
from butfor._files.decoding import LINE_END, Notice, TextFile, TextStream, as_text
from butfor._files.limits import MIB, MOST_COLUMNS
from butfor._files.tables import strings
from butfor._files.tables.header import SAMPLE_ROWS, Naming, RawRow, find_header, header_position
from butfor._files.tables.layout import Block, RawTable, block_of
from butfor._files.tables.numerals import is_number
from butfor._files.tables.strings import Strings

_DELIMITERS = ",;\t|"
_SAMPLE_CHARACTERS = 2**12  # CleverCSV takes several milliseconds for this many.
_LONGEST_SAMPLE = 2**16  # Under CleverCSV's limit for one cell.
_MOST_CELL_CHARACTERS = 2**28  # The default of `csv` is too short for a long prompt.
_BLOCK_CHARACTERS = 4 * MIB
_FIRST_BLOCK_PART = 32  # Later blocks are read faster, by what a short first one has shown.
_LEAST_COLUMN_CHARACTERS = 2**13  # Of a block. With less, a wide table's time goes on overhead.
_MOST_LINES_TO_QUOTE = 1000  # A quote that is still open after these is taken for an inch mark.


def read_delimited(file: TextFile, naming: Naming, notice: Notice, *, spaces: bool) -> RawTable:
    """With `spaces`, columns may be separated by those too."""
    with file.open() as stream:
        sample = stream.lines(_SAMPLE_CHARACTERS)
        while sample.count("\n") < SAMPLE_ROWS // 5 and len(sample) < _LONGEST_SAMPLE:
            if not (more := stream.lines(_SAMPLE_CHARACTERS)):
                break
            sample += more
    hint = re.match(r'"?sep=(.)"?\n', sample)  # Excel's own way to name the delimiter.
    delimiter = hint[1] if hint else _delimiter(sample[:_LONGEST_SAMPLE])
    top = _top(file, delimiter, first_line=2 if hint else 1)
    if top and not hint and len(top[header_position(top, naming)][1]) == 1:
        delimiter = ","  # A single column's semicolons are its text.
        if spaces and _is_spaced(file):
            delimiter = " "
            notice(f"'{file.path}': its columns are read as separated by spaces.")
        top = _top(file, delimiter)
    header = find_header(top, file.path, naming, notice)
    width = len(header.names)
    return RawTable(
        header.names, lambda: _blocks(file, delimiter, header.first_line, width), delimiter
    )


def _delimiter(sample: str) -> str:
    present = [delimiter for delimiter in _DELIMITERS if delimiter in sample] or [","]
    if len(present) == 1:
        return present[0]
    # Imported late, since it goes through all of Unicode and most files never need it.
    from clevercsv.consistency import ConsistencyDetector
    from clevercsv.dialect import SimpleDialect

    dialects = [SimpleDialect(delimiter, '"', "") for delimiter in present]
    sample = re.sub("[0-9]", "1", sample)  # CleverCSV looks at each different cell only once.
    scores = ConsistencyDetector(skip=False).compute_consistency_scores(sample, dialects)
    return str(max(dialects, key=lambda dialect: scores[dialect].Q or 0).delimiter)


def _is_spaced(file: TextFile) -> bool:
    """Whether spaces split the rows evenly, with a column of numbers, unlike `1 200` or prose."""
    try:
        rows = [list(filter(None, cells)) for _, cells in _top(file, " ")]
    except InputError:
        return False
    widths = {len(cells) for cells in rows[1:]}
    if len(widths) != 1 or len(rows[0]) < 2 or min(widths) - len(rows[0]) not in (0, 1):
        return False
    if len(rows[0]) == 2 and all(is_number(" ".join(cells)) for cells in rows[1:]):
        return False
    return any(all(map(is_number, column)) for column in zip(*rows[1:], strict=True))


def _top(file: TextFile, delimiter: str, first_line: int = 1) -> list[RawRow]:
    """The first rows that hold something."""

    def rows(stream: TextStream) -> Iterator[RawRow]:
        line = 1
        while text := as_text(_records(stream, _SAMPLE_CHARACTERS)):
            found, line = _split(text, stream, delimiter, line, file.path)
            yield from (row for row in found if row[0] >= first_line)

    with file.open() as stream:
        return list(islice(rows(stream), SAMPLE_ROWS))


def _blocks(file: TextFile, delimiter: str, line: int, width: int) -> Iterator[Block]:
    most = max(_BLOCK_CHARACTERS, width * _LEAST_COLUMN_CHARACTERS)
    size = most // _FIRST_BLOCK_PART
    with file.open() as stream:
        for _ in range(line - 1):
            stream.lines(0)
        while data := _records(stream, size):
            if regular := _split_regular(data, delimiter, line, width):
                block, line = regular
            else:
                rows, line = _split(as_text(data), stream, delimiter, line, file.path)
                block = block_of(rows, width, file.path)
            yield block
            size = most


def _records(stream: TextStream, characters: int) -> bytes:
    """Lines up to one that leaves no quote open."""
    pieces = [stream.utf8(characters)]
    quotes = _count(pieces[0], b'"')
    while quotes % 2 and pieces[-1] and len(pieces) < _MOST_LINES_TO_QUOTE:
        pieces.append(stream.utf8(0))
        quotes += pieces[-1].count(b'"')
    return b"".join(pieces)


def _count(data: bytes, byte: bytes) -> int:
    """Several times as fast as `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == byte[0])) if byte in data else 0


def _split_regular(data: bytes, delimiter: str, line: int, width: int) -> tuple[Block, int] | None:
    """Rows of one length with well-formed quotes, by Arrow, and the next line. Else None.

    Arrow is many times as fast as `_split`, but would pass over a broken quote in silence.
    """
    first, quoted = data[: data.find(b"\n")], b'"' in data
    if not delimiter.isascii() or (delimiter == " " and re.search(b"(?m)  |^ ", data)):
        return None
    if first.endswith(b"\r\r"):
        data = as_text(data).encode()
    if quoted and not _has_sound_quotes(data, delimiter):
        return None
    # Spreadsheets pad every row with the same empty cells.
    is_padded = not quoted and first.rstrip(b"\r").endswith(delimiter.encode())
    padded = min(first.count(delimiter.encode()) + 1, MOST_COLUMNS) if is_padded else 0
    feeds = _count(data, b"\n")
    if max(feeds, _count(data, b"\r")) * max(width, padded) > 2 * len(data):
        return None  # Arrow would give each empty line a cell in every column.
    columns = _arrow_columns(data, delimiter, max(width, padded), quoted)
    if columns is None:
        return None
    spans = np.ones(len(columns[0]), int)
    if quoted and feeds + (not data.endswith(b"\n")) != len(spans):
        for position, column in enumerate(columns):
            if strings.holds(column, "\r"):
                columns[position] = pc.replace_substring_regex(column, LINE_END, "\n")
            if strings.holds(columns[position], "\n"):
                spans += pc.count_substring(columns[position], "\n").to_numpy()
    columns = list(map(strings.trimmed, columns))
    if not all(strings.empty(column).all() for column in columns[width:]):
        return None
    return Block(line + spans.cumsum() - spans, columns[:width]), line + int(spans.sum())


def _has_sound_quotes(data: bytes, delimiter: str) -> bool:
    """Whether every quote opens a cell, closes one, or is half of a doubled one."""
    array = np.frombuffer(data, np.uint8)
    quotes = np.flatnonzero(array == ord('"'))
    beside = np.zeros(256, bool)
    beside[list(f'{delimiter}"\r\n'.encode())] = True
    # At either end of the data, a quote is its own neighbour.
    before, after = (
        array.take(quotes[::2] - 1, mode="clip"),
        array.take(quotes[1::2] + 1, mode="clip"),
    )
    return len(quotes) % 2 == 0 and bool(beside[before].all() and beside[after].all())


def _arrow_columns(data: bytes, delimiter: str, width: int, quoted: bool) -> list[Strings] | None:
    names = list(map(str, range(width)))
    types = dict.fromkeys(names, pa.string())
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(data),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data)),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter,
                quote_char=quoted and '"',
                newlines_in_values=quoted,
                ignore_empty_lines=False,
            ),
            pyarrow.csv.ConvertOptions(column_types=types, check_utf8=False),
        )
    except pa.ArrowInvalid:  # A row of another length.
        return None
    return [own.chunk(0) if own.num_chunks == 1 else own.combine_chunks() for own in table.columns]


def _split(
    text: str, stream: TextStream, delimiter: str, line: int, path: StrPath
) -> tuple[list[RawRow], int]:
    """Any rows, and the next line. A last cell that is still open goes on in the stream."""
    # Strict, or a quote that is never closed would swallow the rest of the file. Spaces after a
    # closing quote are dropped first, since strictness refuses those too.
    if '" ' in text and delimiter != " ":
        end = re.escape(delimiter)
        text = re.sub(rf'((?:^|{end}) *"(?:[^"]|"")*+") *', r"\1", text, flags=re.MULTILINE)
    csv.field_size_limit(max(csv.field_size_limit(), _MOST_CELL_CHARACTERS))
    lines = chain(io.StringIO(text), iter(lambda: stream.lines(0), ""))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    rows, start, count = [], line, text.count("\n") + (not text.endswith("\n"))
    try:
        for cells in reader:
            if any(cells) and any(cells := [cell.strip() for cell in cells]):
                rows.append((line, cells))
            line = start + reader.line_num
            if reader.line_num >= count:
                break
    except csv.Error as error:
        raise InputError(f"Line {line} of '{path}' is not valid CSV: {error}.") from error
    return rows, line
