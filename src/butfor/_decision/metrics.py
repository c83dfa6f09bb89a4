"""The measures of the DRIV-EX paper (Section 4.1 and Appendix B.1), over many results."""

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from butfor._core.errors import InputError, require
from butfor._core.results import Counterfactual, Result, TextChange
from butfor._decision.search.evaluator import words_changed


@dataclass(frozen=True)
class DecisionMetrics:
    """Each input counts with its best answer, or else its closest miss. Shares run from 0 to 1."""

    inputs: int
    """Those that had something to explain."""
    flip_rate: float
    template_fitness: float
    aggregate: float
    """The share that is flipped, fits the template and, given an encoder, is similar enough."""
    min_fluency: float | None
    """The mean of Eq. 8 over the candidates that fit the template."""
    bertscore: float | None
    bertscore_filter: float | None
    """The share whose BERTScore reaches the threshold."""
    median_changes: float | None
    """Slots and words changed, in the verified answers."""

    @classmethod
    def of(
        cls,
        results: Iterable[Result],
        *,
        encoder: Any = None,
        layer: int | None = None,
        baseline: float = 0.0,
        threshold: float = 0.95,
    ) -> "DecisionMetrics":
        """Measure results. BERTScore needs an `encoder`, and is rescaled to be 0 at `baseline`."""
        asked = [result for result in results if result.status != "nothing_to_explain"]
        if not asked or any(result.kind != "decision" for result in asked):
            raise InputError("These measures need decision results with something to explain.")
        if not baseline < 1:
            raise InputError(f"baseline must be below 1, not {baseline!r}.")
        chosen = [next(iter(r.counterfactuals), r.closest_miss) for r in asked]
        flipped = [bool(c and c.outcome == r.target) for r, c in zip(asked, chosen, strict=True)]
        # Only an edit that fits its template has a distance. With no edit, the input itself fits.
        fitting = [
            c.distance is not None if c else r.status != "failed"
            for r, c in zip(asked, chosen, strict=True)
        ]
        scores = None if encoder is None else _bertscores(asked, chosen, encoder, layer, baseline)
        similar = [score >= threshold for score in scores] if scores else [True] * len(asked)
        fluencies = [c.fluency for c in chosen if c and c.fluency is not None]
        sizes = [changes_in(r.counterfactuals[0]) for r in asked if r.counterfactuals]
        return cls(
            inputs=len(asked),
            flip_rate=statistics.fmean(flipped),
            template_fitness=statistics.fmean(fitting),
            aggregate=statistics.fmean(
                r.status == "found" and alike for r, alike in zip(asked, similar, strict=True)
            ),
            min_fluency=statistics.fmean(fluencies) if fluencies else None,
            bertscore=statistics.fmean(scores) if scores else None,
            bertscore_filter=statistics.fmean(similar) if scores else None,
            median_changes=statistics.median(sizes) if sizes else None,
        )


def changes_in(answer: Counterfactual) -> int:
    """A number or a choice is one change, however many words spell it."""
    own = [c for c in answer.changes if isinstance(c, TextChange) and not c.derived]
    return len({c.slot for c in own if c.slot}) + words_changed([c for c in own if not c.slot])


def _bertscores(
    results: Sequence[Result],
    chosen: Sequence[Counterfactual | None],
    encoder: Any,
    layer: int | None,
    baseline: float,
) -> list[float]:
    require("torch", "llm")
    from butfor._decision.bertscore import BertScorer

    scorer = BertScorer(encoder, layer)
    raw = [
        scorer.score(result.original, edit.input) if edit else float(result.status != "failed")
        for result, edit in zip(results, chosen, strict=True)
    ]
    return [(score - baseline) / (1 - baseline) for score in raw]
