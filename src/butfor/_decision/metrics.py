"""The measures of the DRIV-EX paper (Section 4.1 and Appendix B.1), over many results."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean, median
from typing import Annotated, Any

from annotated_types import Lt

from butfor._core.errors import InputError, require
from butfor._core.results import Counterfactual, Result, TextChange
from butfor._core.validation import validate
from butfor._decision.search.evaluator import words_changed


@dataclass(frozen=True)
class DecisionMetrics:
    """The DRIV-EX paper's measures of many decision results. Get them from `of`.

    Each input counts with its best answer, or else its closest miss. One with neither counts
    against every share, and in no mean. Shares run from 0 to 1.

    Attributes:
        inputs: The number of inputs that had something to explain.
        flip_rate: The share where the model decides the target.
        template_fitness: The share that fits the template.
        aggregate: The share that is flipped, fits the template and, given an encoder, is similar
            enough to its original.
        min_fluency: The mean, over the edits that fit the template, of the least probability of an
            editable token. None unless the model is local.
        bertscore: The edits' mean BERTScore against their originals. None without an encoder, or
            if there is no edit.
        bertscore_filter: The share whose BERTScore reaches the threshold. None without an encoder.
        median_changes: The median count of slots and words that a verified answer changes. None if
            there is no answer.

    Example:
        >>> from butfor import DecisionExplainer, DecisionMetrics
        >>> explainer = DecisionExplainer(lambda t: "yes" if "good" in t else "no", ["yes", "no"])
        >>> metrics = DecisionMetrics.of([explainer.explain("A bad film.")])
        >>> metrics.flip_rate, metrics.median_changes
        (1.0, 1)
    """

    inputs: int
    flip_rate: float
    template_fitness: float
    aggregate: float
    min_fluency: float | None
    bertscore: float | None
    bertscore_filter: float | None
    median_changes: float | None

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
        """Measure results of `DecisionExplainer`.

        Args:
            results: The results. Those with nothing to explain are left out.
            encoder: A Hugging Face encoder, by name or as an object, for BERTScore.
            layer: The encoder's layer that BERTScore compares; by default four fifths up.
            baseline: The BERTScore that is rescaled to 0, such as that of unrelated texts.
            threshold: The least rescaled BERTScore of an edit that counts as similar.

        Returns:
            The measures.

        Raises:
            InputError: If no result has something to explain, one is of another explainer, or
                `baseline` is not below 1.
            ModelError: If the encoder cannot be loaded.

        Example:
            >>> from butfor import DecisionExplainer, DecisionMetrics
            >>> def critic(text):
            ...     return "yes" if "good" in text else "no"
            >>> explainer = DecisionExplainer(critic, ["yes", "no"])
            >>> results = explainer.explain_many(["A bad film.", "A good film."], target="yes")
            >>> DecisionMetrics.of(results).inputs
            1
        """
        asked = [result for result in results if result.status != "nothing_to_explain"]
        if not asked or any(result.kind != "decision" for result in asked):
            raise InputError("These measures need decision results with something to explain.")
        validate("baseline", baseline, Annotated[float, Lt(1)])
        chosen = [next(iter(r.counterfactuals), r.closest_miss) for r in asked]
        flipped = [bool(c and c.outcome == r.target) for r, c in zip(asked, chosen, strict=True)]
        fitting = [bool(c and c.distance is not None) for c in chosen]  # Others have no distance.
        scores = {} if encoder is None else _bertscores(asked, chosen, encoder, layer, baseline)
        similar = [
            encoder is None or (place in scores and scores[place] >= threshold)
            for place in range(len(asked))
        ]
        fluencies = [c.fluency for c in chosen if c and c.fluency is not None]
        sizes = [count_changes(r.counterfactuals[0]) for r in asked if r.counterfactuals]
        return cls(
            inputs=len(asked),
            flip_rate=fmean(flipped),
            template_fitness=fmean(fitting),
            aggregate=fmean(
                r.status == "found" and alike for r, alike in zip(asked, similar, strict=True)
            ),
            min_fluency=fmean(fluencies) if fluencies else None,
            bertscore=fmean(scores.values()) if scores else None,
            bertscore_filter=None if encoder is None else fmean(similar),
            median_changes=median(sizes) if sizes else None,
        )


def count_changes(answer: Counterfactual) -> int:
    """A number or a choice is one change, however many words spell it."""
    own = [c for c in answer.changes if isinstance(c, TextChange) and not c.derived]
    return len({c.slot for c in own if c.slot}) + words_changed([c for c in own if not c.slot])


def _bertscores(
    results: Sequence[Result],
    chosen: Sequence[Counterfactual | None],
    encoder: Any,
    layer: int | None,
    baseline: float,
) -> dict[int, float]:
    """For the place of each result that has an edit."""
    require("torch", "llm")
    from butfor._decision.bertscore import BertScore

    bertscore = BertScore(encoder, layer)
    return {
        place: (bertscore.score(result.original, edit.input) - baseline) / (1 - baseline)
        for place, (result, edit) in enumerate(zip(results, chosen, strict=True))
        if edit
    }
