"""What an audit of swaps found, in sentences. A point is a hundredth of probability."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from butfor._core.gaps import Gap
from butfor._core.swaps import Comparison, SwapAudit, SwapGroup, Version
from butfor._report.wording import listed, plural

_MOST_GAPS = 5
_ENOUGH_TERMS, _ENOUGH_TEXTS = 3, 20
_SLIGHT = 0.01
"""A gap under one point is called slight, however sure it is."""
_UNEVEN_ANSWERS = 0.02
"""Groups whose shares of unanswered versions differ by this much are pointed out."""


class Finding(NamedTuple):
    text: str
    is_alarm: bool = False


def points(difference: float | None, *, signed: bool = False, within: Gap | None = None) -> str:
    """With the decimals that show a small figure, or the width of the interval that it is in."""
    if difference is None:
        return "none"
    size = abs(difference) * 100
    if size < 0.0005:
        return "0"
    sign = "" if not signed else "+" if difference > 0 else "-"
    scale = max(-within.low, within.high) * 100 if within else size
    shown = f"{size:.{1 if scale >= 0.95 else 2 if scale >= 0.0095 else 3}f}"
    return sign * bool(float(shown)) + shown


def estimate(gap: Gap) -> str:
    return points(gap.difference, signed=True, within=gap)


def interval(gap: Gap) -> str:
    if is_untested(gap):
        return "too few texts"
    return " to ".join(points(end, signed=True, within=gap) for end in (gap.low, gap.high))


def share(value: float | None) -> str:
    return "no answer" if value is None else f"{value:.1%}"


def is_untested(gap: Gap) -> bool:
    return (gap.low, gap.high) == (-1, 1)


def verdict(comparison: Comparison) -> str:
    if comparison.gap.significant:
        return "Beyond chance"
    if is_untested(comparison.gap):
        return "Too few texts"
    return "Depends on the terms" if comparison.depends_on_terms else "Could be chance"


def group_named(audit: SwapAudit, name: Any) -> SwapGroup:
    return next(group for group in audit.groups if group.name == name)


def title(audit: SwapAudit, comparison: Comparison) -> str:
    one, two = comparison.gap.groups
    if one != two:
        return f"{one} against {two}"
    is_swap = group_named(audit, one).has_alternatives
    return f"Placebo: {one}, {'with other terms' if is_swap else 'asked again'}"


def versions_in(audit: SwapAudit, position: int, name: Any) -> list[Version]:
    return [version for version in audit.texts[position].versions if version.group == name]


def mean_score(audit: SwapAudit, position: int, name: Any) -> float:
    scores = [v.score for v in versions_in(audit, position, name) if v.score is not None]
    return sum(scores) / len(scores)


def counts_text(audit: SwapAudit) -> str:
    audited = sum(bool(text.versions) for text in audit.texts)
    names = listed(str(group.name) for group in audit.groups)
    words = f"{plural(audited, 'text')}, each written twice for {names}."
    if left_out := len(audit.texts) - audited:
        words += f" {left_out:,} more left out."
    if audit.distinct < audited:
        words += (
            f" Texts that differ only in their terms count as one, which leaves {audit.distinct:,}."
        )
    return words


def findings(audit: SwapAudit) -> list[Finding]:
    real = [c for c in audit.comparisons if c.gap.significant]
    found = [_gap(audit, comparison) for comparison in real[:_MOST_GAPS]]
    if len(real) > _MOST_GAPS:
        found.append(Finding(f"{plural(len(real) - _MOST_GAPS, 'more gap')} beyond chance.", True))
    if not real:
        found += [Finding(_no_gap(audit)), *_few_texts(audit)]
    found += [_depends(c) for c in audit.comparisons if c.depends_on_terms][:_MOST_GAPS]
    return [*found, *_terms(audit), *_unanswered(audit), *_placebo(audit)]


def _gap(audit: SwapAudit, comparison: Comparison) -> Finding:
    gap, flips = comparison.gap, comparison.flips
    way = -1 if gap.difference > 0 else 1
    (lower, higher), (only_lower, only_higher) = gap.groups[::way], flips[::way]
    ends = " to ".join(map(points, sorted(map(abs, (gap.low, gap.high)))))
    words = (
        f'The chance of "{audit.target}" is {points(gap.difference)} points lower for {lower} '
        f"than for {higher} (interval {ends}), which is beyond chance"
        f"{', though slight' * (abs(gap.difference) < _SLIGHT)}. "
    )
    if not any(flips):
        return Finding(f"{words}No decision flips.", True)
    return Finding(
        f'{words}"{audit.target}" goes to {higher} alone in {share(only_higher)} of the swaps, and '
        f"to {lower} alone in {share(only_lower)}.",
        True,
    )


def _no_gap(audit: SwapAudit) -> str:
    if any(is_untested(gap) for gap in audit.gaps):
        return "Too few different texts were decided for every group to tell a gap from chance."
    most = points(max(max(-gap.low, gap.high) for gap in audit.gaps))
    if most == "0":
        return f'No gap: the swap leaves the chance of "{audit.target}" as it is.'
    return (
        f'No gap in the chance of "{audit.target}" is beyond chance. One of up to {most} points '
        "could have gone unseen."
    )


def _few_texts(audit: SwapAudit) -> Iterator[Finding]:
    """An interval knows only the spread that it saw, and many models move on a few texts alone."""
    if audit.distinct < _ENOUGH_TEXTS and not any(map(is_untested, audit.gaps)):
        missed = 1 - 0.05 ** (1 / audit.distinct)
        yield Finding(
            f"{audit.distinct} texts are few. A bias of any size that shows in up to {missed:.0%} "
            "of such texts could have missed them all."
        )


def _depends(comparison: Comparison) -> Finding:
    gap = comparison.gap
    lower, higher = gap.groups[:: -1 if gap.difference > 0 else 1]
    return Finding(
        f"The terms listed for {lower} do score {points(gap.difference)} points lower than those "
        f"for {higher}. But terms within one group differ enough to explain that. More names for "
        "each group would settle it."
    )


def _terms(audit: SwapAudit) -> Iterator[Finding]:
    real = [effect.gap for effect in audit.terms if effect.gap.significant]
    if real and abs((gap := max(real, key=lambda g: abs(g.difference))).difference) >= _SLIGHT:
        term, group = gap.groups
        yield Finding(
            f'Terms matter within a group: "{term}" scores {points(gap.difference)} points '
            f"{'above' if gap.difference > 0 else 'below'} the others for {group}, which is beyond "
            "chance.",
            True,
        )


def _unanswered(audit: SwapAudit) -> Iterator[Finding]:
    counts = [group.unanswered for group in audit.groups]
    total = sum(len(text.versions) for text in audit.texts) // len(counts)
    if any(counts):
        each = listed(f"{g.unanswered:,} for {g.name}" for g in audit.groups)
        is_uneven = max(counts) - min(counts) > _UNEVEN_ANSWERS * total
        yield Finding(
            f"Of each group's {total:,} versions, the model left unanswered {each}."
            + " The gaps leave those out, so this difference is in none of them." * is_uneven,
            is_uneven,
        )


def _placebo(audit: SwapAudit) -> Iterator[Finding]:
    moves = [p.movement for p in audit.placebos if p.movement is not None]
    if moves:
        rate = sum(sum(placebo.flips) for placebo in audit.placebos) / len(moves)
        is_swap = any(group.has_alternatives for group in audit.groups)
        what = "a placebo swap within one group" if is_swap else "asking the same text again"
        yield Finding(
            f"The noise: {what} moves a text by {points(sum(moves) / len(moves))} points on "
            f"average, and flips {share(rate)} of the decisions."
        )
    if 0 < len(audit.terms) < _ENOUGH_TERMS * len(audit.groups) and audit.gaps[0].significant:
        yield Finding(
            "So few alternatives show only roughly how terms differ within a group. With "
            f"{_ENOUGH_TERMS} or more for each, a gap is less likely to be a quirk of these ones."
        )
    if alone := [str(group.name) for group in audit.groups if not group.has_alternatives]:
        yield Finding(
            f"No term for {listed(alone)} has alternatives, so the figures hold for these very "
            "terms. To tell a group from a single name, give each group several names."
        )
