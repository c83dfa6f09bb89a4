"""What DRIV-EX and its baselines share: the loss, the projection, selection and refinement."""

from collections.abc import Callable, Iterable, Sequence
from itertools import compress, groupby, product

import torch
from torch import Tensor
from torch.nn.functional import cosine_similarity

from butfor._core.spans import diff_words
from butfor._decision.budget import BudgetSpent
from butfor._decision.deciders.causal.decider import CausalDecider
from butfor._decision.gradient.embeddings import EmbeddingTable
from butfor._decision.gradient.positions import Positions
from butfor._decision.options import PaperOptions
from butfor._decision.search.evaluator import Evaluator, words_changed
from butfor._decision.templates.form import Edit

Candidate = tuple[int, ...]
"""One token for each editable position."""

_REFINEMENT_SHARE = 0.2
"""Of the budget, held back so that a method that spends all it can is still refined."""
_MOST_COMBINED = 5
"""Refinement tries all combinations of this many groups; with more, it drops one at a time."""


class TokenSearch:
    def __init__(
        self, evaluator: Evaluator, decider: CausalDecider, options: PaperOptions, seed: int
    ) -> None:
        self.evaluator, self.decider, self._options = evaluator, decider, options
        self.positions = Positions(decider.model, evaluator.form, evaluator.form.original)
        self.original: Candidate = tuple(self.positions.original)
        grammar = evaluator.form.is_free if options.grammar is None else options.grammar
        self.allowed = self.positions.allowed(grammar=grammar)
        self.table, self.fluency = EmbeddingTable(decider.model), decider.fluency()
        self.random = torch.Generator().manual_seed(seed)
        self.candidates: dict[str, Candidate] = {}
        self._gradients: dict[Candidate, Tensor] = {}

    def run(self, candidates: Iterable[Candidate]) -> None:
        """Evaluate each candidate of a method, then refine the best."""
        if self._options.decisive:
            self.decider.find_branches(self.evaluator.target)
        budget, spent = self.evaluator.budget, None
        budget.held = _REFINEMENT_SHARE if self._options.refine else 0
        try:
            for tokens in candidates:
                self.offer([tokens])
                if self._options.early_stop and self.evaluator.flips_so_far():
                    break
        except BudgetSpent as error:
            spent = error
        budget.held = 0
        if self._options.refine and self.candidates:
            self.refine()
        if spent:
            raise spent

    def offer(self, candidates: Iterable[Candidate]) -> None:
        """Evaluate candidates as text, encoded afresh. One that breaks the template is a miss."""
        texts = {}
        for tokens in candidates:
            text, edit = self._read(tokens)
            if text is not None and text != self.evaluator.form.text:
                texts[text] = (tokens, edit)
        self.evaluator.invalid |= {text for text, (_, edit) in texts.items() if edit is None}
        try:
            self.evaluator.evaluate(edit for _, edit in texts.values())
            self.evaluator.decide(texts)
        finally:
            decided = self.evaluator.decisions
            self.candidates |= {text: found[0] for text, found in texts.items() if text in decided}

    def likeliest(self, candidates: Iterable[Candidate]) -> Candidate | None:
        """Offer the one that comes nearest to the target. The others can never be an answer."""
        evaluator = self.evaluator
        texts = {text: tokens for tokens in candidates if (text := self._read(tokens)[0])}
        try:
            evaluator.probe(texts)
        finally:  # Where the budget ends midway, the best so far still counts.
            best = max(filter(evaluator.decisions.get, texts), key=evaluator.margin, default=None)
            if best is not None:
                evaluator.probes.discard(best)
                self.offer([texts[best]])
        return None if best is None else texts[best]

    def best(self) -> str:
        """Section 3.3: the closest candidate that flips, or else the likeliest to."""
        evaluator = self.evaluator
        if flipped := [text for text in self.candidates if evaluator.flips(text)]:
            return min(flipped, key=lambda text: (text not in evaluator.tried, self._size(text)))
        return max(self.candidates, key=evaluator.margin)

    def refine(self) -> None:
        """Appendix C.1: give groups of consecutive changed tokens their original values back."""
        seen = set()
        while (tokens := self.candidates[self.best()]) not in seen:
            seen.add(tokens)
            groups = self._changed_groups(tokens)
            if len(groups) <= _MOST_COMBINED:
                undos = product([False, True], repeat=len(groups))
                self.offer(self._restored(tokens, compress(groups, undo)) for undo in undos)
                return
            self.offer(self._restored(tokens, [group]) for group in groups)

    def gradient(self, tokens: Candidate, loss_weight: float) -> Tensor:
        """Eq. 3 plus the 'Loss' term, differentiated at these tokens' embeddings."""
        if tokens not in self._gradients:
            query, decisive = self.positions.query(tokens), self._options.decisive
            self._gradients[tokens] = self.decider.gradient(
                query, self.positions.positions, self.evaluator.target, decisive=decisive
            )
        with torch.enable_grad():
            embedded = self.embed(tokens).requires_grad_()
            distance = 1 - cosine_similarity(embedded, self.embed(self.original)).mean()
        return self._gradients[tokens] + loss_weight * torch.autograd.grad(distance, embedded)[0]

    def projector(self, neighbours: int | None) -> Callable[[Tensor], Candidate]:
        """Eq. 2. With `neighbours`, the 'Proj' term: only the original token's nearest."""
        if neighbours is None:
            return lambda soft: tuple(self._cosines(soft).argmax(-1).tolist())
        cosines = self._cosines(self.embed(self.original))
        similarity, nearest = cosines.topk(min(neighbours, cosines.shape[1]))
        directions = self.table.rows[nearest] / self.table.norms[nearest, None]

        def project(soft: Tensor) -> Candidate:
            scores = (directions @ soft[:, :, None])[:, :, 0]
            choice = scores.masked_fill(similarity.isinf(), -torch.inf).argmax(-1, keepdim=True)
            return tuple(nearest.gather(1, choice)[:, 0].tolist())

        return project

    def embed(self, tokens: Sequence[int]) -> Tensor:
        return self.table.rows[list(tokens)]

    def _read(self, tokens: Candidate) -> tuple[str | None, Edit | None]:
        text = self.positions.to_text(tokens)
        edit = None if text is None else self.evaluator.form.read(text)
        return (edit.text if edit else text), edit

    def _cosines(self, vectors: Tensor) -> Tensor:
        return self.table.cosines(vectors).masked_fill(~self.allowed, -torch.inf)

    def _size(self, text: str) -> tuple[float, float]:
        if edit := self.evaluator.tried.get(text):
            return self.evaluator.size(edit)
        return words_changed(diff_words(self.evaluator.form.text, text)), 0

    def _changed_groups(self, tokens: Candidate) -> list[list[int]]:
        changed = [i for i, token in enumerate(tokens) if token != self.original[i]]
        runs = groupby(enumerate(changed), lambda pair: self.positions.positions[pair[1]] - pair[0])
        return [[index for _, index in run] for _, run in runs]

    def _restored(self, tokens: Candidate, groups: Iterable[list[int]]) -> Candidate:
        undone = {index for group in groups for index in group}
        return tuple(self.original[i] if i in undone else t for i, t in enumerate(tokens))
