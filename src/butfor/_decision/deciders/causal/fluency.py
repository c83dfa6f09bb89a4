"""What the fluency model expects of a text, token by token."""

from collections.abc import Sequence

from torch import Tensor

from butfor._decision.deciders.causal.model import CausalModel
from butfor._decision.deciders.causal.prefix_cache import PrefixCache

LEAST_LOG_PROBABILITY = -1e4
"""Stands for an impossible token, so that sums and differences stay finite."""
_MOST_POSITIONS = 1024
"""Each position takes a whole vocabulary of logits, so long texts go in smaller batches."""


class Fluency:
    def __init__(self, model: CausalModel, original: PrefixCache, batch_size: int) -> None:
        """`original` holds the decider's prompt, which serves here too if the model is the same."""
        self._device, self._batch_size, self.budget = model.device, batch_size, original.budget
        is_shared = model.fluency is model.network
        self._prefix = original if is_shared else PrefixCache(model.fluency, original.budget)
        opening = (model.tokenizer.bos_token_id, model.tokenizer.eos_token_id, 0)
        self._opening = next(token for token in opening if token is not None)

    def logits(
        self,
        rows: Sequence[list[int]],
        positions: Sequence[Sequence[int]],
        cache: PrefixCache | None = None,
    ) -> list[Tensor]:
        """What the model expects at each position, from the tokens before it."""
        tokens, wanted = [], []
        for row, places in zip(rows, positions, strict=True):
            # Nothing precedes a text's very first token, so there the start token stands in.
            lead = [self._opening] if min(places) == 0 else []
            tokens.append(lead + row[: max(places)])
            wanted.append([place + len(lead) - 1 for place in places])
        if not self._prefix.rows[0] and cache is None and len(rows) == 1:
            cache = self._prefix
        found = (cache or self._prefix.fork(len(rows))).logits(tokens, wanted)
        return [logits.to(self._device) for logits in found]

    def log_probabilities(
        self, rows: Sequence[list[int]], positions: Sequence[Sequence[int]]
    ) -> list[Tensor]:
        longest = max(map(len, positions), default=1)
        found, size = [], max(min(self._batch_size, _MOST_POSITIONS // longest), 1)
        for start in range(0, len(rows), size):
            some, places = rows[start : start + size], positions[start : start + size]
            for row, ps, logits in zip(some, places, self.logits(some, places), strict=True):
                steps = logits.log_softmax(-1)[range(len(ps)), [row[p] for p in ps]]
                found.append(steps.nan_to_num(LEAST_LOG_PROBABILITY))
        return found

    def cache_before(self, row: list[int], position: int) -> PrefixCache:
        """A cache that holds the fixed prefix, so that no decoding reads it again."""
        if not self._prefix.rows[0]:
            self.logits([row], [[position]])
        return self._prefix.fork(1)
