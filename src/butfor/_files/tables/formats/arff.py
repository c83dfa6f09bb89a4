"""ARFF, the format of Weka and OpenML: a list of attributes, then comma-separated rows."""

import csv
import re

from butfor._core.errors import InputError
from butfor._files.decoding import TextFile
from butfor._files.tables.layout import RawTable, block_of

_HEAD_CHARACTERS = 2**16  # OpenML puts a data set's whole description above its first keyword.
_OPENING = re.compile(r"(?:[ \t]*+(?:%.*+)?\n)*+\s*+@relation\s", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"""@attribute\s+(?:'([^']*)'|"([^"]*)"|([^\s{]+))""", re.IGNORECASE)


def is_arff(file: TextFile) -> bool:
    with file.open() as stream:
        return bool(_OPENING.match(stream.lines(_HEAD_CHARACTERS)))


def read_arff(file: TextFile) -> RawTable:
    """The cells get their types as those of a CSV file do. `?` is missing in every column."""
    with file.open() as stream:
        lines = [line.strip() for line in stream.lines().split("\n")]
    names, rows = [], []
    for number, line in enumerate(lines, 1):
        if attribute := _ATTRIBUTE.match(line):
            names.append(attribute[attribute.lastindex or 0])
        elif line.startswith("{"):
            raise InputError(f"Line {number} of '{file.path}' is sparse ARFF. Save it as CSV.")
        elif line and line[0] not in "%@":
            quote = '"' if re.search(r'(^|,)\s*"', line) else "'"
            (cells,) = csv.reader([line], quotechar=quote, escapechar="\\", skipinitialspace=True)
            rows.append((number, ["" if cell.strip() == "?" else cell.strip() for cell in cells]))
    if not names:
        raise InputError(f"'{file.path}' is ARFF without an @attribute line.")
    block = block_of(rows, len(names), file.path)
    return RawTable(names, lambda: [block], ",")
