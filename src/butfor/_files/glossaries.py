"""A glossary, from its file or from a dict."""

from collections.abc import Mapping
from os import PathLike
from typing import Any

from butfor._core.errors import InputError
from butfor._core.glossary import Glossary
from butfor._core.paths import StrPath
from butfor._files.mappings import read_mapping

GlossarySource = StrPath | Mapping[str, Any] | None


def read_glossary(source: GlossarySource) -> Glossary:
    if not isinstance(source, str | PathLike):
        return Glossary.parse(source)
    content = read_mapping(source)
    try:
        return Glossary.parse(content)
    except InputError as error:
        raise InputError(f"Cannot use '{source}'. {error}") from None
