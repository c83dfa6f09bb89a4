"""The gradient search of `auto`.

DRIV-EX follows the gradient blindly for a fixed number of steps. Here the gradient, taken where
the decision really falls, only says where to look and what to try. Every candidate is a whole
word or a valid slot value, and the search stops at the first natural flip.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

from butfor._decision.budget import BudgetSpent
from butfor._decision.deciders.causal.decider import CausalDecider
from butfor._decision.gradient.naturalness import Naturalness
from butfor._decision.gradient.positions import Positions
from butfor._decision.gradient.suggestions import Suggestions, WordChooser
from butfor._decision.options import AutoOptions
from butfor._decision.search.beam import beam_search
from butfor._decision.search.evaluator import Evaluator
from butfor._decision.search.moves import SlotMoves
from butfor._decision.search.shrinking import shrink
from butfor._decision.search.words import words_in
from butfor._decision.templates.form import Edit

_SLOTS_A_ROUND, _SLOT_ROUNDS = 2, 4
"""The gradient seldom ranks the deciding slot lower, and the slot search follows if it does."""
_WIDTH_IF_CHEAP, _WIDTH_IF_COSTLY = 3, 2
"""Each edit in the beam costs a gradient and all its candidates."""
_COMPARED = 4
"""How many flips are read by the fluency model at a time."""
_NATURAL = 7.0
"""An edit that costs the text less log-probability than this, for each word, is natural enough."""
_GARBLED = 12.0
"""An edit that costs more than this in all has probably broken the sentence."""
_NATS_A_MARGIN = 6.0
"""The exchange rate between fluency and a clearer decision."""
_CLEAR_MARGIN = 1
"""Past this the decision is clear, and only fluency counts."""


class GuidedSearch:
    def __init__(self, evaluator: Evaluator, decider: CausalDecider, options: AutoOptions) -> None:
        self._evaluator, self._form = evaluator, evaluator.form
        self._decider, self._options = decider, options
        self._slots, self._fluency = SlotMoves(evaluator.form), decider.fluency()
        self._chosen: Edit | None = None
        self._rounds: dict[str, list[list[Edit | None]]] = {}
        self._naturalness = Naturalness(self._fluency, decider.prompting, evaluator.form)

    def find(self) -> Edit | None:
        """Search for flips, choose the most natural one, and shrink it."""
        most = self._options.max_changes
        self._chosen = None
        try:
            flip = self._beam(most, list)
            if flip and self._has_words(flip) and not self._readable([flip]):
                # One more changed word is a fair price for a sentence that can be read.
                depth = min(self._evaluator.size(flip).changes + 1, most)
                flip = self._beam(depth, self._readable) or flip
        except BudgetSpent:
            if self._chosen and self._evaluator.size(self._chosen).changes <= most:
                self._evaluator.accept(self._chosen)
            raise
        answer = flip and shrink(self._evaluator, flip)
        if answer and self._has_words(answer):
            self._naturalness.read([answer])
            self._evaluator.awkward[answer.text] = not self._is_natural(answer)
        return answer if answer and self._evaluator.size(answer).changes <= most else None

    def _beam(self, depth: int, sift: Callable[[list[Edit]], list[Edit]]) -> Edit | None:
        flips = beam_search(
            self._evaluator,
            self._propose,
            width=_WIDTH_IF_COSTLY if self._decider.model.is_costly else _WIDTH_IF_CHEAP,
            depth=depth,
            sift=sift,
            suffices=self._suffices,
            prefer=self._by_merit,
        )
        return self._chosen if flips else None

    def _suffices(self, flips: list[Edit]) -> bool:
        self._chosen = self._choose(flips)
        return self._is_natural(self._chosen)

    def _readable(self, flips: list[Edit]) -> list[Edit]:
        some = flips[: 2 * _COMPARED]
        losses = self._naturalness.read(some)
        return [edit for edit in some if losses[edit.text] <= _GARBLED]

    def _propose(self, edit: Edit) -> Iterable[list[Edit | None]]:
        if edit.text not in self._rounds:  # A further answer starts from the same gradient.
            self._rounds[edit.text] = list(self._rounds_at(edit))
        return self._rounds[edit.text]

    def _rounds_at(self, edit: Edit) -> Iterator[list[Edit | None]]:
        positions = Positions(self._decider.model, self._form, edit)
        if not positions.places:
            return
        query, target = positions.query(positions.original), self._evaluator.target
        gradient = self._decider.gradient(query, positions.positions, target, decisive=True)
        weights: dict[str, float] = defaultdict(float)
        for place, weight in zip(positions.places, gradient.norm(dim=-1).tolist(), strict=True):
            weights[place.field.name] = max(weights[place.field.name], weight)
        names = [name for name in self._slots.names if name not in edit.slots]
        names.sort(key=lambda name: -weights[name])
        close = not self._decider.model.is_costly
        for start in range(0, len(names), _SLOTS_A_ROUND)[:_SLOT_ROUNDS]:
            moves = self._slots.coarse(names[start : start + _SLOTS_A_ROUND], close=close)
            yield [self._slots.edit([move], edit) for move in moves]
        if words_in(self._form, edit):
            expected = self._fluency.logits([positions.ids], [positions.positions])[0]
            ideas = Suggestions(self._chooser, self._form, edit, positions, gradient, expected)
            yield from ideas.rounds(self._options.words)

    @cached_property
    def _chooser(self) -> WordChooser:
        labels = self._decider.prompting.query(self._form.text).labels
        return WordChooser(self._decider.model, labels, self._evaluator.target)

    def _choose(self, flips: list[Edit]) -> Edit:
        """Among the flips with the fewest changes, the nearest value or the most natural words."""
        if not self._has_words(flips[0]):
            return flips[0]
        least = self._evaluator.size(flips[0]).changes
        fewest = [edit for edit in flips if self._evaluator.size(edit).changes == least]
        known = [edit for edit in fewest if edit.text in self._naturalness.losses]
        fresh = [edit for edit in fewest if edit.text not in self._naturalness.losses]
        is_settled = any(map(self._is_natural, known))
        return self._by_merit(known + ([] if is_settled else fresh[:_COMPARED]))[0]

    def _by_merit(self, edits: list[Edit]) -> list[Edit]:
        if not self._form.texts:
            return edits
        losses = self._naturalness.read(edits)
        margins = {e.text: min(self._evaluator.margin(e.text), _CLEAR_MARGIN) for e in edits}
        return sorted(edits, key=lambda e: losses[e.text] - _NATS_A_MARGIN * margins[e.text])

    def _is_natural(self, edit: Edit) -> bool:
        if not self._has_words(edit):
            return True
        return self._naturalness.losses[edit.text] <= _NATURAL * self._evaluator.size(edit).changes

    def _has_words(self, edit: Edit) -> bool:
        return any(name in self._form.texts for name in edit.slots)
