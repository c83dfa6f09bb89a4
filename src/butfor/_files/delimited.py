"""CSV files, with any of the usual delimiters."""

import csv
import io
import re

from clevercsv.consistency import ConsistencyDetector
from clevercsv.dialect import SimpleDialect

from butfor._core.errors import InputError
from butfor._core.paths import StrPath
from butfor._files.decoding import Notice
from butfor._files.layout import RawRow, RawTable, find_table, has_one_heading

_DELIMITERS = ",;\t|"
_SAMPLE_CHARACTERS = 2**16  # Hundreds of rows, and under CleverCSV's limit for one cell.
_MOST_CELL_CHARACTERS = 2**28  # The default of `csv` is too short for a long prompt.


def read_delimited(text: str, path: StrPath, notice: Notice) -> RawTable:
    if hint := re.match(r'"?sep=(.)"?\n', text):  # Excel's own way to name the delimiter.
        delimiter, text = hint[1], text[hint.end() - 1 :]
    else:
        delimiter = _delimiter(text[:_SAMPLE_CHARACTERS])
    rows = _rows(text, delimiter, path)
    if delimiter != "," and not hint and has_one_heading(rows):
        delimiter, rows = ",", _rows(text, ",", path)  # A single column's semicolons are its text.
    return find_table(rows, path, notice, delimiter)


def _delimiter(sample: str) -> str:
    dialects = [SimpleDialect(delimiter, '"', "") for delimiter in _DELIMITERS]
    scores = ConsistencyDetector(skip=False).compute_consistency_scores(sample, dialects)
    return str(max(dialects, key=lambda dialect: scores[dialect].Q or 0).delimiter)


def _rows(text: str, delimiter: str, path: StrPath) -> list[RawRow]:
    # Strict, or a quote that is never closed would swallow the rest of the file. Spaces after a
    # closing quote are dropped first, since strictness refuses those too.
    if '" ' in text:
        end = re.escape(delimiter)
        text = re.sub(rf'((?:^|{end}) *"(?:[^"]|"")*+") *', r"\1", text, flags=re.MULTILINE)
    csv.field_size_limit(max(csv.field_size_limit(), _MOST_CELL_CHARACTERS))
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    rows, line = [], 1
    try:
        for cells in reader:
            rows.append((line, [cell.strip() for cell in cells]))
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"Line {line} of '{path}' is not valid CSV: {error}.") from error
    return rows
