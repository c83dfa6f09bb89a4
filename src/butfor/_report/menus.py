"""A menu in words, and as a table."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from butfor._core.menus import MenuItem
from butfor._core.results import Counterfactual, Result
from butfor._report import advice, wording
from butfor._report.terms import Terms, heading

if TYPE_CHECKING:
    import pandas as pd

_MOST_SETS_NAMED = 30


def menu_text(standing: Result, items: Sequence[MenuItem]) -> str:
    """The different answers, least effort first, and then the sets that have none."""
    terms = Terms.of(standing)
    lines = list(filter(None, [heading(standing, None), wording.headline(standing)]))
    if not items:
        lines.append(wording.why(standing))
    answered = [(item, answer) for item in items if (answer := item.counterfactual)]
    distinct: dict[str, tuple[MenuItem, Counterfactual]] = {}
    for item, answer in answered:
        distinct.setdefault(_advice(standing, answer), (item, answer))
    ranked = sorted(distinct.items(), key=lambda pair: pair[1][1].effort or 0)
    for number, (words, (item, answer)) in enumerate(ranked, 1):
        doubt = "" if _kind(item) == "optimal" else " Not proved to be the least."
        lines.append(f"{number:>3}. {words} ({wording.effect(standing, answer)}){doubt}")
    if spare := sum(len(advice.actions(a.changes)) < len(item.features) for item, a in answered):
        lines.append(f"In {wording.plural(spare, 'set')}, a column adds nothing to the others.")
    unanswered = [item for item in items if not item.counterfactual]
    for lead, is_proved in (("Proved not to work", True), ("No answer and no proof", False)):
        if sets := [item for item in unanswered if (_kind(item) == "impossible") == is_proved]:
            lines.append(f"{lead}: {_named(sets, terms)}.")
    if proofs := [item.proof for item in items if item.proof]:
        assumptions = dict.fromkeys(each for proof in proofs for each in proof.assumptions)
        lines.append(f"The proofs assume {'; '.join(assumptions)}.")
    lines += [f"Note: {note}" for note in standing.notes]
    return "\n".join(map(wording.printable, lines))


def menu_frame(standing: Result, items: Iterable[MenuItem]) -> "pd.DataFrame":
    import pandas as pd

    lines = [
        (item.features, _kind(item))
        + ((_advice(standing, a), a.effort, a.score) if (a := item.counterfactual) else (None,) * 3)
        for item in items
    ]
    return pd.DataFrame(lines, columns=["features", "proof", "advice", "effort", "score"])


def _kind(item: MenuItem) -> str | None:
    return item.proof.kind if item.proof else None


def _advice(standing: Result, answer: Counterfactual) -> str:
    return wording.unmarked(wording.instruction(standing, answer))


def _named(items: Sequence[MenuItem], terms: Terms) -> str:
    names = [" with ".join(map(terms.label, item.features)) for item in items[:_MOST_SETS_NAMED]]
    more = len(items) - len(names)
    return "; ".join(names) + (f"; and {wording.plural(more, 'more set')}" if more else "")
