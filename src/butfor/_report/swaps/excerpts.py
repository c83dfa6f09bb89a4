"""The versions of one text, with their terms marked."""

from collections.abc import Sequence

from butfor._core.results import TextChange
from butfor._core.swaps import Version
from butfor._report.diffs import Piece, marked
from butfor._report.swaps.table import as_text


def terms_of(version: Version, beside: Sequence[Version]) -> str:
    """Those that tell it from the other versions of its group; failing any, all its terms."""
    own, others = _terms(version), [_terms(other) for other in beside if other is not version]
    telling = [term for key, term in own.items() if not any(key in other for other in others)]
    return ", ".join(telling or own.values())


def _terms(version: Version) -> dict[str, str]:
    text, terms = as_text(version.text), dict[str, str]()
    for start, end in version.spans:
        terms.setdefault(text[start:end].casefold(), text[start:end])
    return terms


def excerpt(version: Version, context: int) -> list[Piece]:
    """Its terms are marked "before", with at most `context` characters on either side."""
    text = as_text(version.text)
    terms = [TextChange(start, end, text[start:end], "") for start, end in version.spans]
    return marked(text, terms, context)


def different(versions: Sequence[Version]) -> list[Version]:
    """Less a second version that only repeats the first, and its answer."""
    return [version for at, version in enumerate(versions) if version not in versions[:at]]
