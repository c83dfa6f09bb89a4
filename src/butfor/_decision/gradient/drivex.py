"""DRIV-EX (Cardiel et al.), and the three baselines as its Appendix D.1 describes them."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import torch
from torch import Tensor

from butfor._decision.gradient.decoding import decode, logit_bias
from butfor._decision.gradient.embeddings import TINY
from butfor._decision.gradient.token_search import Candidate, TokenSearch
from butfor._decision.options import DabOptions, DrivexOptions, GcgOptions, PezOptions


def drivex(search: TokenSearch, options: DrivexOptions) -> Iterator[Candidate]:
    """The paper's run; then, if free text has not flipped, one that may stray further from it."""
    yield from _algorithm_1(search, options)
    freer = replace(options, steps=options.extra_steps, bias=False, loss=False)
    if search.evaluator.form.is_free and not search.evaluator.flips_so_far():
        for tokens in _algorithm_1(search, freer):
            yield tokens
            if search.evaluator.flips_so_far():
                return


def _algorithm_1(search: TokenSearch, options: DrivexOptions) -> Iterator[Candidate]:
    """Gradients move the embeddings, which then only guide a fluent decoding."""
    project = search.projector(options.neighbours if options.projection else None)
    rate = options.step_size * search.table.scale
    step = _adam(rate) if options.adam else _shared_scale(rate)
    loss_weight = options.loss_weight * options.loss
    seen = {search.original} if options.bias else set()
    for projected in _straight_through(search, project, step, loss_weight, options.steps):
        if projected not in seen:  # The decoded text depends on nothing else.
            seen.add(projected)
            guides = [
                (options.guide_weight, projected),  # Eq. 5-6
                (options.bias_weight * options.bias, search.original),  # The 'Bias' term
            ]
            bias = logit_bias(search.table, search.allowed, guides, options.logit_weight)
            yield decode(search.fluency, search.positions, projected, bias)[0]  # Eq. 7


def pez(search: TokenSearch, options: PezOptions) -> Iterator[Candidate]:
    """PEZ (Wen et al.): the projection itself is the candidate. Adapted, it adds 'Proj'."""
    project = search.projector(options.neighbours if options.adapted else None)
    step = _adam(options.step_size * search.table.scale)
    return _straight_through(search, project, step, options.loss_weight, options.steps)


def dab(search: TokenSearch, options: DabOptions) -> Iterator[Candidate]:
    """DAB (Pynadath and Zhang): biased decoding, then a discrete Langevin proposal.

    The proposal is the next decoding's guide. Adapted, it adds 'Bias'.
    """
    guide = search.original
    for _ in range(options.steps):
        guides = [(options.guide_weight, guide), (options.bias_weight, search.original)]
        bias = logit_bias(search.table, search.allowed, guides, 1)
        decoded, scores = decode(search.fluency, search.positions, guide, bias)
        yield decoded
        best, proposals = scores.topk(min(options.proposals, scores.shape[1]))
        gradient = search.gradient(decoded, options.loss_weight)
        slopes = (search.table.rows[proposals] @ gradient[:, :, None])[:, :, 0]
        chances = (-slopes / options.temperature).masked_fill(best.isinf(), -torch.inf).softmax(-1)
        drawn = torch.multinomial(chances.cpu(), 1, generator=search.random)
        guide = tuple(proposals.cpu().gather(1, drawn)[:, 0].tolist())


def gcg(search: TokenSearch, options: GcgOptions) -> Iterator[Candidate]:
    """GCG (Zou et al.): try random single swaps among the steepest, and keep only the best."""
    current = search.original
    for _ in range(options.steps):
        slopes = search.gradient(current, 0) @ search.table.rows.T
        slopes = slopes.masked_fill(~search.allowed, torch.inf).cpu()
        slopes[range(len(current)), current] = torch.inf
        steepest, proposals = slopes.topk(min(options.proposals, slopes.shape[1]), largest=False)
        usable = steepest.isfinite().nonzero()
        drawn = usable[torch.randperm(len(usable), generator=search.random)[: options.swaps]]
        swaps = [
            (*current[:place], int(proposals[place, rank]), *current[place + 1 :])
            for place, rank in drawn.tolist()
        ]
        current = search.likeliest(swaps) or current
        yield current


def _straight_through(
    search: TokenSearch,
    project: Callable[[Tensor], Candidate],
    step: Callable[[Tensor], Tensor],
    loss_weight: float,
    steps: int,
) -> Iterator[Candidate]:
    """Eq. 2-4: the gradient at the projected tokens updates the soft embeddings."""
    soft, projected = search.embed(search.original), search.original
    for _ in range(steps):
        search.evaluator.budget.check()
        soft = soft - step(search.gradient(projected, loss_weight))
        projected = project(soft)
        yield projected


def _adam(rate: float) -> Callable[[Tensor], Tensor]:
    """Adam's steps with its usual constants. torch.optim would load its compiler for this."""
    mean = square = torch.tensor(0.0)
    count = 0

    def step(gradient: Tensor) -> Tensor:
        nonlocal mean, square, count
        count += 1
        mean = 0.9 * mean + 0.1 * gradient
        square = 0.999 * square + 0.001 * gradient.square()
        spread = (square / (1 - 0.999**count)).sqrt() + 1e-8
        return rate * mean / (1 - 0.9**count) / spread

    return step


def _shared_scale(rate: float) -> Callable[[Tensor], Tensor]:
    """The steepest position takes a full step, and the others keep their proportion to it."""
    return lambda gradient: rate * gradient / (gradient.square().mean(-1).max().sqrt() + TINY)
