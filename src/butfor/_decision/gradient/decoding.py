"""The fluency model: biased decoding (Eq. 5-7), and how natural a text is (Eq. 8)."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from butfor._decision.deciders.causal.decider import LocalDecider
from butfor._decision.deciders.causal.prompting import Encoded
from butfor._decision.deciders.causal.reader import Reader
from butfor._decision.deciders.causal.vocabulary import Geometry
from butfor._decision.gradient.positions import Positions
from butfor._decision.templates.form import Edit, Form
from butfor._decision.templates.template import tokens_within

_LOGIT_ROWS = 1024
"""Each position takes a whole vocabulary of logits, so long texts go in smaller batches."""

Scorer = Callable[[Tensor, slice], Tensor]
"""From the fluency model's logits at some of the editable places, to the scores that choose."""


class Fluency:
    def __init__(self, decider: LocalDecider) -> None:
        model = decider.model
        self._model, self._budget = model, decider.budget
        shares = model.fluency is model.network
        self._anchor = decider.anchor if shares else Reader(model.fluency, decider.budget)
        tokenizer = model.tokenizer
        opening = (tokenizer.bos_token_id, tokenizer.eos_token_id, 0)
        self._opening = next(token for token in opening if token is not None)

    def logits(
        self,
        rows: Sequence[list[int]],
        positions: Sequence[Sequence[int]],
        reader: Reader | None = None,
    ) -> list[Tensor]:
        """What the model expects at each position, from the tokens before it."""
        # Nothing precedes a text's very first token, so there the start token stands in.
        leads = [[self._opening] * (min(places) == 0) for places in positions]
        tokens = [
            lead + row[: max(ps)] for lead, row, ps in zip(leads, rows, positions, strict=True)
        ]
        wanted = [
            [p + len(lead) - 1 for p in ps] for lead, ps in zip(leads, positions, strict=True)
        ]
        if not self._anchor.rows[0] and reader is None and len(rows) == 1:
            reader = self._anchor
        found = (reader or self._anchor.fork(len(rows))).logits(tokens, wanted)
        return [logits.to(self._model.device) for logits in found]

    def log_probabilities(
        self, rows: Sequence[list[int]], positions: Sequence[Sequence[int]]
    ) -> list[Tensor]:
        longest = max(map(len, positions), default=1)
        found, size = [], max(min(self._model.batch_size, _LOGIT_ROWS // longest), 1)
        for start in range(0, len(rows), size):
            some, places = rows[start : start + size], positions[start : start + size]
            for row, ps, logits in zip(some, places, self.logits(some, places), strict=True):
                steps = logits.log_softmax(-1)[range(len(ps)), [row[p] for p in ps]]
                found.append(steps.nan_to_num(-1e4))
        return found

    def decode(
        self, positions: Positions, draft: Sequence[int], score: Scorer
    ) -> tuple[list[int], Tensor]:
        """Greedy decoding of the editable tokens by draft and verify, with the scores it used.

        One pass checks the whole draft. Up to and including the first disagreement, its choices
        are those of decoding token by token; the later ones are the next draft.
        """
        tokens, done, kept = list(draft), 0, []
        reader = self._primed(positions)
        while done < len(tokens):
            self._budget.check()
            ids, places = positions.with_tokens(tokens), positions.positions[done:]
            scores = score(self.logits([ids], [places], reader)[0], slice(done, None))
            chosen = scores.argmax(-1).tolist()
            pairs = enumerate(zip(chosen, tokens[done:], strict=True), 1)
            settled = next((count for count, (new, old) in pairs if new != old), len(chosen))
            tokens[done:] = chosen
            kept.append(scores[:settled])
            done += settled
        return tokens, torch.cat(kept)

    def _primed(self, positions: Positions) -> Reader:
        """A reader that holds the fixed prefix, so that no decoding reads it again."""
        if not self._anchor.rows[0]:
            self.logits([positions.ids], [positions.positions[:1]])
        return self._anchor.fork(1)


def minimum_fluency(decider: LocalDecider, form: Form, edit: Edit) -> float | None:
    """Eq. 8: the least probability of any editable token."""
    encoded = decider.prompting.encode(edit.text)
    if not (positions := editable_tokens(encoded, form, edit)):
        return None
    return float(Fluency(decider).log_probabilities([encoded.ids], [positions])[0].min().exp())


def editable_tokens(encoded: Encoded, form: Form, edit: Edit) -> list[int]:
    spans = form.spans(edit)
    return sorted(
        {p for span in spans for p in tokens_within(encoded.offsets, span.start, span.end)}
    )


def biased_scores(
    geometry: Geometry, allowed: Tensor, pulls: Sequence[tuple[float, Sequence[int]]], weight: float
) -> Scorer:
    """Eq. 5-7: the logits, less a weighted distance from each sequence of tokens in `pulls`."""
    penalty = torch.zeros(allowed.shape, device=allowed.device)
    for strength, tokens in pulls:
        if strength:
            distances = geometry.distances(tokens)
            penalty += strength * distances / distances.norm(dim=-1, keepdim=True)

    def score(logits: Tensor, places: slice) -> Tensor:
        logits = logits[:, : allowed.shape[1]].nan_to_num(0.0, 0.0, 0.0)
        scores: Tensor = weight * logits - logits.norm(dim=-1, keepdim=True) * penalty[places]
        return scores.masked_fill(~allowed[places], -torch.inf)

    return score
