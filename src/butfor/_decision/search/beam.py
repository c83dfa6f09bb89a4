"""A beam search that adds one change at a time and stops at the first flip."""

from collections.abc import Callable, Iterable

from butfor._decision.search.evaluator import Evaluator
from butfor._decision.templates.form import Edit

Proposer = Callable[[Edit], Iterable[Iterable[Edit | None]]]
"""From an edit to rounds of edits with one more change, the most promising round first."""

_NOISE = 1e-4
"""A margin can move this much by rounding alone, as between two batches."""
_OFFERED = 3
"""`prefer` chooses among this many edits for each place in the beam."""


def beam_search(
    evaluator: Evaluator,
    propose: Proposer,
    *,
    width: int,
    depth: int,
    sift: Callable[[list[Edit]], list[Edit]] = list,
    suffices: Callable[[list[Edit]], bool] = bool,
    prefer: Callable[[list[Edit]], list[Edit]] = list,
) -> list[Edit]:
    """The flips at the first depth that has any, smallest first.

    Only flips that pass `sift` count, and a depth ends as soon as they `suffice`. `prefer` may
    reorder the best of the edits that do not flip.
    """
    beam = [evaluator.form.original]
    for _ in range(depth):
        flips: list[Edit] = []
        better: dict[str, Edit] = {}
        for edit in beam:
            floor = evaluator.margin(edit.text) + _NOISE
            for proposed in propose(edit):
                evaluated = evaluator.evaluate(proposed)
                flips = sift(evaluator.flipping(flips + evaluated))
                if flips and suffices(flips):
                    return flips
                misses = (e for e in evaluated if not evaluator.flips(e.text))
                better |= {e.text: e for e in misses if evaluator.margin(e.text) > floor}
            if flips:
                return flips
        # One place for each kind of change, or the beam would fill with neighbouring values.
        varied: dict[object, Edit] = {}
        for edit in sorted(better.values(), key=lambda edit: -evaluator.margin(edit.text)):
            varied.setdefault(evaluator.signature(edit), edit)
        beam = prefer(list(varied.values())[: _OFFERED * width])[:width]
    return []
