"""What is said about a row beyond its instructions: reasons, consequences, margins, trade-offs."""

from collections import Counter
from collections.abc import Iterable
from itertools import chain, pairwise

from butfor._core.results import Counterfactual, FeatureChange, Reason, Result, TextChange
from butfor._report import proofs, wording
from butfor._report.terms import Terms
from butfor._report.wording import listed

_SAFER = "is likelier to outlast a change of model than"


def actions(changes: Iterable[FeatureChange | TextChange]) -> dict[str, FeatureChange]:
    """The changes that someone has to make, by column."""
    return {str(c.feature): c for c in changes if isinstance(c, FeatureChange) and not c.derived}


def remarks(result: Result, answer: Counterfactual) -> list[str]:
    """The sentences that follow an answer's instruction."""
    if result.kind != "tabular":
        return []
    terms = Terms.of(result)
    # The minimum comes last, or what is said of the answer would seem to be said of it.
    least = minimum(answer, terms)
    return about(result, answer, terms) + [f"The bare minimum today is to {least}."] * bool(least)


def about(result: Result, answer: Counterfactual, terms: Terms) -> list[str]:
    """The remarks on the answer itself, as against its minimum."""
    said = (
        consequences(answer, terms),
        trade_off(result, answer, terms),
        proofs.region(answer, terms),
    )
    return list(filter(None, said))


def consequences(answer: Counterfactual, terms: Terms) -> str:
    moved = [
        "{} from {} to {}".format(terms.label(change.feature), *terms.ends(change))
        for change in answer.changes
        if isinstance(change, FeatureChange) and change.derived
    ]
    return f"This brings {listed(moved)}." if moved else ""


def minimum(answer: Counterfactual, terms: Terms) -> str:
    """The answer's minimum as words that can follow "to"."""
    if not (least := actions(answer.minimum)):
        return ""
    steps = [
        f"{wording.verb(change, terms)} {terms.label(change.feature)} to {terms.ends(change)[1]}"
        for change in least.values()
    ]
    alone = ", with no other change" if actions(answer.changes).keys() - least.keys() else ""
    return f"{listed(steps)}{alone}"


def trade_off(result: Result, answer: Counterfactual, terms: Terms) -> str:
    """One sentence on what an answer gains over its rivals."""
    gains = {
        str(number): _spared(answer, other, terms) or [_gain(result, answer, other)]
        for number, other in _rivals(result, answer, terms).items()
    }
    clauses: list[str] = []
    # One gain over each answer is enough, so those that hold against the most are named.
    while gains:
        ((gain, _),) = Counter(chain.from_iterable(gains.values())).most_common(1)
        numbers = [number for number, each in gains.items() if gain in each]
        gains = {number: each for number, each in gains.items() if number not in numbers}
        clauses.append(f"{gain} option{'s' * (len(numbers) > 1)} {listed(numbers)}")
    return _sentence(clauses) if clauses else ""


def _rivals(result: Result, answer: Counterfactual, terms: Terms) -> dict[int, Counterfactual]:
    """The nearest of the answers that change no column but this one's, by their numbers."""
    own, within = actions(answer.changes), dict[int, set[str]]()
    # Two answers that move the same numbers differ only in how far, and the later one says so.
    compares = all(terms.are_quantities(c.feature, c.before, c.after) for c in own.values())
    for number, other in enumerate(result.counterfactuals, 1):
        compares &= other is not answer
        theirs = set(actions(other.changes))
        if theirs < own.keys() or (compares and theirs == own.keys()):
            within[number] = theirs
    # What a rival gains over the smaller answers within it is said there.
    return {
        number: result.counterfactuals[number - 1]
        for number, theirs in within.items()
        if not any(theirs < larger for larger in within.values())
    }


def _sentence(clauses: list[str]) -> str:
    """A clause that shares its verb with the one before does not repeat it."""
    *first, last = [
        clause.removeprefix("needs ") if before.startswith("needs ") else clause
        for before, clause in pairwise(["", *clauses])
    ]
    return f"It {', '.join([*first, f'and {last}']) if first else last}."


def _spared(answer: Counterfactual, other: Counterfactual, terms: Terms) -> list[str]:
    """Each way in which the answer asks less than the other."""
    own, smaller, spared = actions(answer.changes), [], []
    for name, theirs in actions(other.changes).items():
        ours, label = own[name], terms.label(theirs.feature)
        if ours.after == theirs.after:
            continue
        if not terms.are_quantities(ours.feature, ours.before, ours.after, theirs.after):
            spared.append(f"does not need {label} to be {terms.ends(theirs)[1]}, unlike")
        elif (ours.after > ours.before) != (theirs.after > theirs.before):
            spared.append(f"does not need a {_way(theirs)} in {label}, unlike")
        elif abs(ours.after - ours.before) < abs(theirs.after - theirs.before):
            smaller.append(f"needs a smaller {_way(theirs)} in {label} than")
    return smaller + spared


def _gain(result: Result, answer: Counterfactual, other: Counterfactual) -> str:
    """What the answer gets for asking more."""
    if round(answer.survival or 0, 2) > round(other.survival or 0, 2):
        return _SAFER
    if wording.is_regression(result):
        if _depth(result, answer) > _depth(result, other):
            return "lands further inside the target than"
    elif answer.score > other.score:
        return "gives a higher score than"
    if (answer.survival or 0) > (other.survival or 0):
        return _SAFER
    if (answer.fidelity or 0) > (other.fidelity or 0):
        return "is accepted by more other models than"
    if answer.similar_case or result.settings.get("prefer") == "typical":
        return "is meant to be more like real, accepted cases than"
    return "asks more for no higher score than"


def _way(change: FeatureChange) -> str:
    return "rise" if change.after > change.before else "cut"


def _depth(result: Result, answer: Counterfactual) -> float:
    return float(min(answer.score - result.target[0], result.target[1] - answer.score))


def reason_line(result: Result, reason: Reason) -> str:
    """One reason for whoever runs the model: its code, its text and its value."""
    terms = Terms.of(result)
    words = f"{terms.label(reason.feature)}: {terms.value(reason.feature, reason.value)}"
    if reason.text:
        words = f"{reason.text.removesuffix('.')}; {words}"
    elif reason.better:
        words += f", too {'low' if reason.better == 'higher' else 'high'}"
    code = f"[{reason.code}] " if reason.code else ""
    return f"{code}{words}"


PROSPECTS = {
    "enough": "changing it alone can be enough",
    "not_enough": "changing it alone was not enough",
    "derived": "it follows from other columns",
    "fixed": "it cannot change",
}
