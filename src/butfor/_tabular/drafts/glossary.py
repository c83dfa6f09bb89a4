"""A glossary with an entry to fill in for each class, column and level."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from butfor._core.glossary import key_of
from butfor._report.terms import as_words
from butfor._tabular.data.columns import Feature
from butfor._tabular.drafts.rules import Findings, values_of
from butfor._tabular.drafts.toml_text import comment, document, entry, key, remarked

_MOST_LEVELS = 50
"""Nobody names more levels or classes by hand."""


def glossary_text(found: Findings, classes: Sequence[Any], source: str) -> str:
    opening = [
        *comment(
            f"A draft of the glossary for {source}: the words in which people read their advice. "
            "An empty text counts as left out."
        ),
        "#   label        what the column is called in a sentence",
        '#   unit         such as "$", "%" or ["month", "months"]',
        '#   format       such as ",.0f", or ".0%" to show 0.35 as 35%',
        "#   reason_code  your code for this column as a reason for a refusal",
        "#   reason       that reason, as a letter states it. For a number, say when it is true:",
        '#                { too_low = "Your income is too low" }, and likewise too_high and other',
        '#   verbs        such as { lower = "pay down", raise = "build up" }',
    ]
    named = [entry(key_of(label), "") for label in classes] * (len(classes) <= _MOST_LEVELS)
    about = comment('What each outcome is called, such as "approved".')
    features = [feature for feature in found.schema.features if not feature.frozen]
    return document([opening, [*about, "[classes]", *named] * bool(named), *map(_entry, features)])


def _entry(feature: Feature) -> list[str]:
    table, is_number = f"columns.{key(key_of(feature.name))}", feature.kind == "number"
    lines = [remarked(f"[{table}]", values_of(feature) * is_number)]
    lines.append(entry("label", as_words(feature.name)))
    lines += [
        entry(name, "") for name in ("unit", "format") * is_number + ("reason_code", "reason")
    ]
    levels = _levels(feature)
    return lines + [f"[{table}.levels]", *levels] * (0 < len(levels) <= _MOST_LEVELS)


def _levels(feature: Feature) -> list[str]:
    if feature.kind == "number":
        return [entry(key_of(code), "", "a special code") for code in feature.special]
    lines = {}
    for level in (
        feature.levels[at] for at in np.flatnonzero(feature.seen) if at not in feature.twins
    ):
        name = feature.level_name(level) if feature.one_hot and level is not None else ""
        remark = "the level that has no column of its own" * (level is None)
        lines[key_of(level)] = entry(key_of(level), name, remark)
    return list(lines.values())
