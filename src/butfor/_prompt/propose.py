"""Candidate explanations, likeliest first. They are guesses until `Claims.confirm` passes them."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from butfor._prompt.locate import locate
from butfor._prompt.masking import NOTHING, Mask
from butfor._prompt.prompt import Part
from butfor._prompt.trials import Trials

_CLEAR_MARGIN = 2.0
_MOST_CHUNKS = 16


def propose(trials: Trials, pool: Sequence[Part], *, insist: bool) -> Iterator[Mask]:
    """With `insist`, go on while any mask works at all, even if only a large one does."""
    for effort in (1, 3):
        yield from _collect(trials, pool, None, effort)
        whole = _working_mask(trials, pool)
        if whole is None:
            return
        yield from _collect(trials, sorted(whole), whole, effort)
        if not insist:
            return
    assert whole is not None
    yield _shrink(trials, whole)
    yield whole


def _collect(
    trials: Trials, pool: Sequence[Part], whole: Mask | None, effort: int
) -> Iterator[Mask]:
    """Add one part after another until together they seem to work.

    Without `whole`, each is a part that lowers the trait when masked. Parts that must all go show
    nothing that way; but with the `whole` pool masked, restoring any of them brings the trait back.
    """
    chosen = NOTHING
    while rest := [part for part in pool if part not in chosen]:
        part = rest[0] if len(rest) == 1 else locate(trials, whole or chosen, rest, effort)
        if part is None:
            return
        chosen |= {part}
        if trials.seems_to_work(chosen):
            yield _prune(trials, chosen)


def _working_mask(trials: Trials, pool: Sequence[Part]) -> Mask | None:
    """The whole pool if masking it works, or else the most promising group tried so far."""
    whole = frozenset(pool)
    if trials.seems_to_work(whole):
        return whole
    tried = [mask for mask in trials.seen if mask and mask < whole and trials.margin(mask) > 0]
    best = max(tried, key=trials.margin, default=None)
    return best if best and trials.seems_to_work(best, margin=_CLEAR_MARGIN) else None


def _prune(trials: Trials, mask: Mask) -> Mask:
    for part in sorted(mask):
        if len(mask) > 1 and trials.seems_to_work(mask - {part}, margin=_CLEAR_MARGIN):
            mask -= {part}
    return mask


def _shrink(trials: Trials, mask: Mask) -> Mask:
    """The last resort where no part stands out: restore the chunk that matters least, and repeat."""
    chunks = 4
    while len(mask) > 1 and trials.left > 4 * trials.reserve + 6 * chunks * trials.step:
        parts = sorted(mask)
        edges = sorted({len(parts) * index // chunks for index in range(chunks + 1)})
        best = _race(trials, [mask.difference(parts[a:b]) for a, b in pairwise(edges)])
        if trials.seems_to_work(best, margin=_CLEAR_MARGIN):
            mask = best
        elif chunks >= min(len(mask), _MOST_CHUNKS):
            break
        else:
            chunks *= 2
    return mask


def _race(trials: Trials, masks: list[Mask]) -> Mask:
    """The variant with the lowest mean, by successive halving."""
    while len(masks) > 1:
        trials.draw(dict.fromkeys(masks, 3 * trials.step))
        masks = sorted(masks, key=lambda mask: trials.of(mask).mean())[: len(masks) // 2]
    return masks[0]
