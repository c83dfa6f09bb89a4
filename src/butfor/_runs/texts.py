"""The texts that a prompt run or a decision run is given."""

import os
import re
from pathlib import Path
from typing import Any

from butfor._core.errors import InputError
from butfor._files.decoding import Notice, read_text
from butfor._files.texts import read_texts
from butfor._runs.descriptions.shared import TextOptions

FILE_NAME = re.compile(r"\S+\.(txt|md|jsonl?|ya?ml|csv|tsv|xlsx|parquet)", re.IGNORECASE)


def given_texts(what: str, given: TextOptions, notice: Notice) -> list[Any]:
    """The one text, or those of the file. Messages call each a `what`."""
    file, encoding = given.file, given.encoding
    if (given.text is None) == (file is None):
        raise InputError(f"Give the {what} as an argument or with --file, one of the two.")
    if file is None:
        text = str(given.text)
        if os.path.isfile(text) and FILE_NAME.search(text):  # noqa: PTH113 (it may be too long)
            raise InputError(f"The {what} '{text}' is a file's name. To read it: --file {text}")
        return [given.text]
    if given.whole:
        return [whole_text(file, encoding, notice)]
    texts = read_texts(
        file,
        column=given.column,
        sheet=given.sheet,
        encoding=encoding,
        no_header=given.no_header,
        requests=what != "input",
        notice=notice,
    )
    if given.offers_whole and len(texts) > 1 and file.suffix.lower() in (".txt", ".md", ""):
        notice(f"Reading {len(texts):,} {what}s, one a line. For a single one: --whole.")
    return texts


def whole_text(file: Path, encoding: str | None, notice: Notice) -> str:
    """Editors end a file with a new line, which would move the model's answer to the next line."""
    return read_text(file, encoding=encoding, notice=notice).removesuffix("\n")
