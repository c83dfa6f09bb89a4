"""The texts and model names that `butfor prompt` and `butfor decision` are given."""

import re
from pathlib import Path
from typing import Any

from butfor._cli.output import notice
from butfor._core.errors import InputError


def texts_given(
    what: str,
    text: str | None,
    file: Path | None,
    *,
    whole: bool,
    column: str | None,
    sheet: str | None,
) -> list[Any]:
    """The one text of the argument, or those of --file."""
    from butfor._files.texts import read_texts

    if (text is None) == (file is None):
        raise InputError(f"Give the {what} as an argument or with --file, one of the two.")
    if file is None:
        return [text]
    if whole:
        return [whole_text(file)]
    texts = read_texts(file, column=column, sheet=sheet, notice=notice)
    if len(texts) > 1 and file.suffix.lower() in (".txt", ".md", ""):
        notice(f"Reading {len(texts):,} {what}s, one a line. For a single one: --whole.")
    return texts


def whole_text(file: Path) -> str:
    """Editors end a file with a new line, which would move the model's answer to the next line."""
    from butfor._files.decoding import read_text

    return read_text(file, notice=notice).removesuffix("\n")


def names_a_function(spec: str) -> bool:
    """Whether it reads `module:name` or `file.py:name`, and is not a model's folder."""
    return bool(re.fullmatch(r"([\w.]+|.+\.py):[\w.]+", spec)) and not Path(spec).is_dir()
