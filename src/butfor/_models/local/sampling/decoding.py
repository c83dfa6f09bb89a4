"""From logits to a token: the filters of Hugging Face's `generate`, at a fraction of the cost."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from butfor._core.errors import ModelError
from butfor._core.validation import NonNegativeFloat, NonNegativeInt, PositiveInt, Probability

TokenIds = tuple[int, ...]


@dataclass(frozen=True)
class Decoding:
    """How one output is produced. A temperature of 0 is greedy, and a `top_k` of 0 keeps all.

    The defaults are those of `generate`, but for its 20 tokens, which would cut most replies short.
    """

    max_new_tokens: PositiveInt = 64
    temperature: NonNegativeFloat = 1.0
    top_k: NonNegativeInt = 50
    top_p: Probability = 1.0
    min_p: Probability = 0.0
    repetition_penalty: NonNegativeFloat = 1.0
    end_tokens: TokenIds = ()

    def uniforms(self, seed: int) -> NDArray[np.float64]:
        """A sample's own random numbers, one a step: no other row of a batch can affect them."""
        return np.random.default_rng(seed).random(self.max_new_tokens)


@dataclass(frozen=True)
class EncodedDraw:
    """A draw as the model reads it. `position` is its place among the draws."""

    position: int
    seed: int
    tokens: TokenIds
    decoding: Decoding
    stops: tuple[str, ...]


def penalised(
    logits: NDArray[np.float32], seen: Sequence[int], penalty: float
) -> NDArray[np.float32]:
    """The logits with the repetition penalty on every token so far."""
    result = logits.copy()
    repeated = logits[list(seen)]
    result[list(seen)] = np.where(repeated < 0, repeated * penalty, repeated / penalty)
    return result


def next_token_weights(
    logits: NDArray[np.float32], decoding: Decoding
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """The tokens that survive top-k, top-p and min-p, in that order, and their relative weights.

    Each filter is only a cut-off, so values are partitioned or sorted and never their indices.
    """
    best = logits.max()
    if not np.isfinite(best):
        raise ModelError(f"The model returned {best} as a logit. Try dtype='float32'.")
    if decoding.temperature == 0:
        return np.array([logits.argmax()]), np.ones(1)
    if 0 < decoding.top_k < len(logits):
        tokens = np.flatnonzero(logits >= np.partition(logits, -decoding.top_k)[-decoding.top_k])
        logits = logits[tokens]
    else:
        tokens = np.arange(len(logits))
    weights = np.exp((logits - best) / np.float32(decoding.temperature))
    least = decoding.min_p
    if decoding.top_p < 1:
        rising = np.sort(weights)
        mass = np.cumsum(rising, dtype=np.float64)
        dropped = np.searchsorted(mass[:-1], (1 - decoding.top_p) * mass[-1], side="right")
        least = max(least, rising[dropped])
    if least > 0:
        kept = weights >= least
        tokens, weights = tokens[kept], weights[kept]
    return tokens, weights.astype(np.float64)


def pick(logits: NDArray[np.float32], decoding: Decoding, uniforms: Sequence[float]) -> list[int]:
    """One token for each uniform random number, by the inverse of the distribution function."""
    tokens, weights = next_token_weights(logits, decoding)
    mass = np.cumsum(weights)
    chosen = np.searchsorted(mass[:-1], np.multiply(uniforms, mass[-1]), side="right")
    return [int(token) for token in tokens[chosen]]
