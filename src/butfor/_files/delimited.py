"""CSV files, with any of the usual delimiters, read a block at a time."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from clevercsv.consistency import ConsistencyDetector
from clevercsv.dialect import SimpleDialect

from butfor._core.errors import InputError
from butfor._core.paths import StrPath
from butfor._files import strings
from butfor._files.decoding import Notice, TextFile, TextStream
from butfor._files.header import SAMPLE_ROWS, Naming, RawRow, find_header, header_position
from butfor._files.layout import Block, RawTable, block_of
from butfor._files.limits import MIB, MOST_COLUMNS
from butfor._files.numerals import is_number

_DELIMITERS = ",;\t|"
_SAMPLE_CHARACTERS = 2**12  # CleverCSV takes several milliseconds for this many.
_LONGEST_SAMPLE = 2**16  # Under CleverCSV's limit for one cell.
_MOST_CELL_CHARACTERS = 2**28  # The default of `csv` is too short for a long prompt.
_BLOCK_CHARACTERS = 4 * MIB
_FIRST_BLOCK_PART = 16  # Later blocks are read faster, by what a short first one has shown.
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
    dialects = [SimpleDialect(delimiter, '"', "") for delimiter in _DELIMITERS]
    dialects = [dialect for dialect in dialects if dialect.delimiter in sample] or dialects[:1]
    if len(dialects) == 1:
        return str(dialects[0].delimiter)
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
        while text := _records(stream, _SAMPLE_CHARACTERS):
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
        while text := _records(stream, size):
            if regular := _split_regular(text, delimiter, line, width):
                block, line = regular
            else:
                rows, line = _split(text, stream, delimiter, line, file.path)
                block = block_of(rows, width, file.path)
            yield block
            size = most


def _records(stream: TextStream, characters: int) -> str:
    """Lines up to one that leaves no quote open."""
    pieces = [stream.lines(characters)]
    quotes = _count(pieces[0], '"')
    while quotes % 2 and pieces[-1] and len(pieces) < _MOST_LINES_TO_QUOTE:
        pieces.append(stream.lines(0))
        quotes += pieces[-1].count('"')
    return "".join(pieces)


def _count(text: str, character: str) -> int:
    """Several times as fast as `str.count`."""
    if character not in text:
        return 0
    return int(np.count_nonzero(np.frombuffer(text.encode(), np.uint8) == ord(character)))


def _split_regular(text: str, delimiter: str, line: int, width: int) -> tuple[Block, int] | None:
    """Rows of one length with well-formed quotes, by Arrow, and the next line. Else None.

    Arrow is many times as fast as `_split`, but would pass over a broken quote in silence.
    """
    data, quoted = text.encode(), '"' in text
    if not delimiter.isascii() or (delimiter == " " and re.search("(?m)  |^ ", text)):
        return None
    if quoted:
        end = rf"\x{ord(delimiter):02x}\n"
        cell = rf'(?:"(?:[^"]|"")*"| *(?:[^" {end}][^{end}]*)?)'
        whole = pa.scalar(data, pa.large_binary())
        if not pc.match_substring_regex(whole, rf"^(?:{cell}[{end}])*{cell}$").as_py():
            return None
    # Spreadsheets pad every row with the same empty cells.
    first = text[: text.find("\n")]
    extra = 0 if quoted or not first.endswith(delimiter) else first.count(delimiter) + 1 - width
    names = list(map(str, range(width + max(0, min(extra, MOST_COLUMNS)))))
    with suppress(pa.ArrowInvalid):
        table = pyarrow.csv.read_csv(
            pa.py_buffer(data),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data)),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter,
                newlines_in_values=quoted,
                quote_char=quoted and '"',
                ignore_empty_lines=False,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), check_utf8=False
            ),
        )
        columns = [_whole(column) for column in table.columns]
        spans = np.ones(len(table), int)
        for column in columns if quoted else ():
            if strings.holds(column, "\n"):
                spans += pc.count_substring(column, "\n").to_numpy()
        columns = list(map(strings.trimmed, columns))
        if all(pc.max(column).as_py() == "" for column in columns[width:]):
            return Block(line + spans.cumsum() - spans, columns[:width]), line + int(spans.sum())
    return None


def _whole(column: pa.ChunkedArray) -> strings.Strings:
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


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
