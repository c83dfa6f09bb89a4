"""What DRIV-EX and its baselines share: the loss, the projection, selection and refinement."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby, product

import torch
from torch import Tensor
from torch.nn.functional import cosine_similarity

from butfor._core.spans import diff_words
from butfor._decision.budget import BudgetSpent
from butfor._decision.deciders.causal.decider import LocalDecider
from butfor._decision.deciders.causal.vocabulary import Geometry
from butfor._decision.gradient.decoding import Fluency
from butfor._decision.gradient.positions import Positions
from butfor._decision.options import PaperOptions
from butfor._decision.search.evaluator import Judge, words_changed

Tokens = tuple[int, ...]
"""One token for each editable position."""

_REFINEMENT_SHARE = 0.2
_MOST_COMBINED = 5
"""Refinement tries all combinations of this many groups; with more, it drops one at a time."""


class TokenSearch:
    def __init__(
        self, judge: Judge, decider: LocalDecider, options: PaperOptions, seed: int
    ) -> None:
        self.judge, self.decider, self._options = judge, decider, options
        model = decider.model
        self.positions = Positions(model, judge.form, judge.form.original)
        self.original: Tokens = tuple(self.positions.original)
        grammar = judge.form.is_free if options.grammar is None else options.grammar
        self.allowed = self.positions.allowed(grammar=grammar)
        self.geometry = Geometry(model.network.embedding, model.embed, model.vocabulary.size)
        self.fluency = Fluency(decider)
        self.random = torch.Generator().manual_seed(seed)
        self.candidates: dict[str, Tokens] = {}
        self._gradients: dict[Tokens, Tensor] = {}

    def run(self, method: Callable[["TokenSearch"], Iterator[Tokens]]) -> None:
        """Judge each candidate of a method, then refine the best."""
        if self._options.decisive:
            self.decider.find_forks()
        spent = None
        try:
            with self.judge.budget.holding_back(_REFINEMENT_SHARE * self._options.refine):
                for tokens in method(self):
                    self.offer([tokens])
                    if self._options.early_stop and self.has_flipped():
                        break
        except BudgetSpent as error:
            spent = error
        if self._options.refine and self.candidates:
            self.refine()
        if spent:
            raise spent

    def has_flipped(self) -> bool:
        return any(map(self.judge.flips, self.judge.tried))

    def offer(self, candidates: Iterable[Tokens]) -> None:
        """Judge candidates as text, encoded afresh. Those that break the template can only miss."""
        texts = {}
        for tokens in candidates:
            if (text := self.positions.to_text(tokens)) not in (None, self.judge.form.text):
                edit = self.judge.form.read(text or "")
                texts[edit.text if edit else text or ""] = (tokens, edit)
        self.judge.misfits |= {text for text, (_, edit) in texts.items() if edit is None}
        try:
            self.judge.weigh(edit for _, edit in texts.values())
            self.judge.decide(texts)
        finally:
            judged = self.judge.decisions
            self.candidates |= {text: found[0] for text, found in texts.items() if text in judged}

    def score(self, tokens: Tokens) -> float:
        """How near an offered candidate came, for methods that move to their best one."""
        text = self.positions.to_text(tokens) or ""
        edit = self.judge.form.read(text)
        text = edit.text if edit else text
        return self.judge.margin(text) if text in self.judge.decisions else -math.inf

    def best(self) -> str:
        """Section 3.3: the closest candidate that flips, or else the likeliest to."""
        judge = self.judge
        if flipped := [text for text in self.candidates if judge.flips(text)]:
            return min(flipped, key=lambda text: (text not in judge.tried, self._size(text)))
        return max(self.candidates, key=judge.margin)

    def refine(self) -> None:
        """Appendix C.1: give groups of consecutive changed tokens their original values back."""
        seen = set()
        while (tokens := self.candidates[self.best()]) not in seen:
            seen.add(tokens)
            groups = self._changed_groups(tokens)
            if len(groups) <= _MOST_COMBINED:
                undos = product([False, True], repeat=len(groups))
                return self.offer(
                    self._restored(tokens, [g for g, u in zip(groups, undo, strict=True) if u])
                    for undo in undos
                )
            self.offer(self._restored(tokens, [group]) for group in groups)
        return None

    def gradient(self, tokens: Tokens, loss_weight: float) -> Tensor:
        """Eq. 3 plus the 'Loss' term, differentiated at these tokens' embeddings."""
        if tokens not in self._gradients:
            self._gradients[tokens] = self.decider.gradient(
                self.positions.pose(tokens),
                self.positions.positions,
                decisive=self._options.decisive,
            )
        with torch.enable_grad():
            embedded = self.embed(tokens).requires_grad_()
            distance = 1 - cosine_similarity(embedded, self.embed(self.original)).mean()
        return self._gradients[tokens] + loss_weight * torch.autograd.grad(distance, embedded)[0]

    def projector(self, neighbours: int | None) -> Callable[[Tensor], Tokens]:
        """Eq. 2. With `neighbours`, the 'Proj' term: only the original token's nearest."""
        if neighbours is None:
            return lambda soft: tuple(self._cosines(soft).argmax(-1).tolist())
        cosines = self._cosines(self.embed(self.original))
        similarity, nearest = cosines.topk(min(neighbours, cosines.shape[1]))
        directions = self.geometry.table[nearest] / self.geometry.norms[nearest, None]

        def project(soft: Tensor) -> Tokens:
            scores = (directions @ soft[:, :, None])[:, :, 0]
            choice = scores.masked_fill(similarity.isinf(), -torch.inf).argmax(-1, keepdim=True)
            return tuple(nearest.gather(1, choice)[:, 0].tolist())

        return project

    def embed(self, tokens: Sequence[int]) -> Tensor:
        return self.geometry.table[list(tokens)]

    def _cosines(self, vectors: Tensor) -> Tensor:
        return self.geometry.cosines(vectors).masked_fill(~self.allowed, -torch.inf)

    def _size(self, text: str) -> tuple[float, float]:
        if edit := self.judge.tried.get(text):
            return self.judge.cost(edit)
        return words_changed(diff_words(self.judge.form.text, text)), 0

    def _changed_groups(self, tokens: Tokens) -> list[list[int]]:
        changed = [i for i, token in enumerate(tokens) if token != self.original[i]]
        runs = groupby(enumerate(changed), lambda pair: self.positions.positions[pair[1]] - pair[0])
        return [[index for _, index in run] for _, run in runs]

    def _restored(self, tokens: Tokens, groups: Iterable[list[int]]) -> Tokens:
        undone = {index for group in groups for index in group}
        return tuple(self.original[i] if i in undone else t for i, t in enumerate(tokens))
