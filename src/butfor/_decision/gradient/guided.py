"""The gradient search of `auto`.

DRIV-EX follows the gradient blindly for a fixed number of steps. Here the gradient, taken where
the decision really falls, only says where to look and what to try. Every candidate is a whole
word or a valid slot value, the model judges each, and the search stops at the first natural flip.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

from butfor._decision.budget import BudgetSpent
from butfor._decision.deciders.causal.decider import LocalDecider
from butfor._decision.gradient.decoding import Fluency
from butfor._decision.gradient.naturalness import Naturalness
from butfor._decision.gradient.positions import Positions
from butfor._decision.gradient.suggestions import Suggestions, WordChooser
from butfor._decision.options import AutoOptions
from butfor._decision.search.beam import climb
from butfor._decision.search.evaluator import Judge
from butfor._decision.search.probes import Probes
from butfor._decision.search.shrinking import shrink
from butfor._decision.search.words import words_in
from butfor._decision.templates.form import Edit
from butfor._decision.templates.slots import Text

_SLOTS_A_ROUND, _SLOT_ROUNDS = 2, 4
_COMPARED = 4
"""How many flips are read by the fluency model at a time."""
_NATURAL = 7.0
"""An edit that costs the text less log-probability than this, for each word, is natural enough."""
_GARBLED = 12.0
"""An edit that costs more than this in all has probably broken the sentence."""
_NATS_A_MARGIN = 6.0
"""The exchange rate between fluency and a clearer decision."""


class GuidedSearch:
    def __init__(self, judge: Judge, decider: LocalDecider, options: AutoOptions) -> None:
        self._judge, self._form, self._decider, self._options = judge, judge.form, decider, options
        self._probes, self._fluency = Probes(judge.form), Fluency(decider)
        self._has_text = any(isinstance(f.slot, Text) for f in judge.form.editable.values())
        self._chosen: Edit | None = None
        self._rounds: dict[str, list[list[Edit | None]]] = {}
        self._naturalness = Naturalness(self._fluency, decider.prompting, judge.form)

    def find(self) -> Edit | None:
        """Climb to a flip, choose the most natural one, and shrink it."""
        most = self._options.max_changes
        self._chosen = None
        try:
            flip = self._climb(most, list)
            if flip and self._has_words(flip) and not self._readable([flip]):
                # One more changed word is a fair price for a sentence that can be read.
                depth = min(self._judge.cost(flip).changes + 1, most)
                flip = self._climb(depth, self._readable) or flip
        except BudgetSpent:
            if self._chosen and self._judge.cost(self._chosen).changes <= most:
                self._judge.accept(self._chosen)
            raise
        answer = flip and shrink(self._judge, flip)
        return answer if answer and self._judge.cost(answer).changes <= most else None

    def _climb(self, depth: int, sift: Callable[[list[Edit]], list[Edit]]) -> Edit | None:
        flips = climb(
            self._judge,
            self._propose,
            width=2 if self._decider.model.is_costly else 3,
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
        posed = positions.pose(positions.original)
        gradient = self._decider.gradient(posed, positions.positions, decisive=True)
        weights: dict[str, float] = defaultdict(float)
        for place, weight in zip(positions.places, gradient.norm(dim=-1).tolist(), strict=True):
            weights[place.field.name] = max(weights[place.field.name], weight)
        names = [name for name in self._probes.names if name not in edit.slots]
        names.sort(key=lambda name: -weights[name])
        close = not self._decider.model.is_costly
        for start in range(0, len(names), _SLOTS_A_ROUND)[:_SLOT_ROUNDS]:
            moves = [
                m for n in names[start:][:_SLOTS_A_ROUND] for m in self._probes.of(n, close=close)
            ]
            yield [self._probes.edit([move], edit) for move in moves]
        if words_in(self._form, edit):
            expected = self._fluency.logits([positions.ids], [positions.positions])[0]
            ideas = Suggestions(self._chooser, self._form, edit, positions, gradient, expected)
            yield from ideas.rounds(self._options.words)

    @cached_property
    def _chooser(self) -> WordChooser:
        labels = self._decider.prompting.pose(self._form.text).labels
        return WordChooser(self._decider.model, labels, self._judge.target)

    def _choose(self, flips: list[Edit]) -> Edit:
        """Among the flips with the fewest changes, the nearest value or the most natural words."""
        judge = self._judge
        if not self._has_words(flips[0]):
            return flips[0]
        fewest = [
            edit for edit in flips if judge.cost(edit).changes == judge.cost(flips[0]).changes
        ]
        known = [edit for edit in fewest if edit.text in self._naturalness.losses]
        fresh = [edit for edit in fewest if edit.text not in self._naturalness.losses]
        is_settled = any(map(self._is_natural, known))
        return self._by_merit(known + ([] if is_settled else fresh[:_COMPARED]))[0]

    def _by_merit(self, edits: list[Edit]) -> list[Edit]:
        if not self._has_text:
            return edits
        losses = self._naturalness.read(edits)
        # Past a margin of 1 the decision is clear, and only fluency counts.
        margins = {edit.text: min(self._judge.margin(edit.text), 1) for edit in edits}
        return sorted(edits, key=lambda e: losses[e.text] - _NATS_A_MARGIN * margins[e.text])

    def _is_natural(self, edit: Edit) -> bool:
        if not self._has_words(edit):
            return True
        return self._naturalness.losses[edit.text] <= _NATURAL * self._judge.cost(edit).changes

    def _has_words(self, edit: Edit) -> bool:
        return any(isinstance(self._form.editable[name].slot, Text) for name in edit.slots)
