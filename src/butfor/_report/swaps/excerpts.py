"""The versions of one text, with their terms marked."""

from collections.abc import Sequence

from butfor._core.results import TextChange
from butfor._core.swaps import Version
from butfor._report.diffs import Piece, marked
from butfor._report.swaps.table import as_text


def terms_of(version: Version) -> str:
    text = as_text(version.text)
    return ", ".join(dict.fromkeys(text[start:end] for start, end in version.spans))


def excerpt(version: Version, context: int) -> list[Piece]:
    """Its terms are marked "before", with at most `context` characters on either side."""
    text = as_text(version.text)
    terms = [TextChange(start, end, text[start:end], "") for start, end in version.spans]
    return marked(text, terms, context)


def different(versions: Sequence[Version]) -> list[Version]:
    """Less a second version that only repeats the first, and its answer."""
    return [version for at, version in enumerate(versions) if version not in versions[:at]]
