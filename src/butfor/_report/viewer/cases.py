"""One result in words, for the page. `front/types.d.ts` describes the fields."""

import json
import math
from collections.abc import Collection
from typing import Any

from butfor._core.glossary import key_of
from butfor._core.plain import ordinary
from butfor._core.results import Counterfactual, Evidence, FeatureChange, Result
from butfor._report import advice, charts, diffs, proofs, wording
from butfor._report.terms import Terms, heading
from butfor._report.viewer.about import about
from butfor._report.viewer.scales import Scale, scale_of

_MOST_IN_A_LIST, _AROUND_AN_EDIT, _MOST_OF_AN_OUTPUT = 160, 100, 2000
"""In characters."""


def brief(result: Result, number: int) -> dict[str, Any]:
    """What a list shows of it."""
    best = result.counterfactuals[0] if result.counterfactuals else None
    return {
        "number": number,
        "title": heading(result, number),
        "status": result.status,
        "statusText": wording.STATUS[result.status],
        "standing": _standing(result, best),
        "excerpt": "" if result.kind == "tabular" else _excerpt(result, best),
        "line": wording.instruction(result, best) if best else [(wording.why(result), "")],
        "others": max(0, len(result.counterfactuals) - 1),
    }


def _standing(result: Result, best: Counterfactual | None) -> str:
    if result.score is None or math.isnan(result.score):
        return ""
    now = wording.score(result, result.score, best.score if best else None)
    after = f" → {wording.score(result, best.score, result.score)}" if best else ""
    return f"{wording.measure(result)}: {now}{after}"


def _excerpt(result: Result, best: Counterfactual | None) -> str:
    """The part that changes, or else the last, since the first is often the same in all."""
    marked = diffs.marked(result.original, best.changes, _MOST_IN_A_LIST // 2) if best else []
    text = (
        wording.unmarked(diffs.without(marked, "after")) or diffs.texts_of(result.original)[-1][1]
    )
    return wording.shortened(" ".join(text.split()), _MOST_IN_A_LIST)


def details(result: Result, told: Collection[str]) -> dict[str, Any]:
    """The rest of it, less the notes that the reader is `told` elsewhere."""
    scale, miss = scale_of(result), None if result.counterfactuals else result.closest_miss
    is_row = result.kind == "tabular" and isinstance(result.original, dict)
    first = result.counterfactuals[0] if result.counterfactuals else None
    return {
        "headline": wording.headline(result),
        "why": wording.why(result),
        "about": about(result),
        "scale": scale and scale.shown(),
        "score": shown_score(result, result.score, scale),
        "answers": [_answer(result, answer, scale) for answer in result.counterfactuals],
        "miss": miss and _answer(result, miss, scale),
        "claims": [*filter(None, [wording.guarantee(result)]), *proofs.proof_lines(result)],
        "reasons": [
            (advice.reason_line(result, reason), advice.PROSPECTS[reason.prospect])
            for reason in result.reasons
        ],
        "notes": [note for note in result.notes if note not in told],
        "values": _values(result) if is_row else [],
        "texts": [] if is_row else diffs.highlighted(result.original, result.counterfactuals),
        "reasoning": result.reasoning or "",
        "samples": shown_samples(result.evidence, first.evidence if first else None),
    }


def shown_score(result: Result, score: float | None, scale: Scale | None) -> dict[str, Any] | None:
    if scale is None or score is None or not math.isfinite(score):
        return None
    return {"at": scale.at(score), "text": wording.score(result, score)}


def _answer(result: Result, answer: Counterfactual, scale: Scale | None) -> dict[str, Any]:
    remarks = [*advice.remarks(result, answer), wording.unproven(answer)]
    return {
        "instruction": wording.instruction(result, answer),
        "effect": wording.capitalized(wording.effect(result, answer)),
        "remarks": list(filter(None, remarks)),
        "score": shown_score(result, answer.score, scale),
        "edit": None if result.kind == "tabular" else _edit(result, answer),
        "reasoning": answer.reasoning or "",
        "samples": shown_samples(answer.evidence, result.evidence),
    }


def _edit(result: Result, answer: Counterfactual) -> dict[str, Any]:
    """The text before and the text after, apart, and the whole input where those are not."""
    marked = diffs.marked(result.original, answer.changes, _AROUND_AN_EDIT)
    before, after, whole = (
        diffs.without(marked, "after"),
        diffs.without(marked, "before"),
        answer.input,
    )
    if not isinstance(whole, str):
        whole = json.dumps(ordinary(whole), ensure_ascii=False, indent=2)
    return {"before": before, "after": after, "whole": whole * (whole != wording.unmarked(after))}


def shown_samples(evidence: Evidence | None, beside: Evidence | None) -> dict[str, Any] | None:
    """Its histogram shares its axes with that of the evidence `beside` it."""
    if evidence is None or (chart := charts.histogram(evidence, beside)) is None:
        return None
    outputs = [
        (
            "" if score is None else f"{score:.2f}",
            wording.shortened(text.strip(), _MOST_OF_AN_OUTPUT),
        )
        for score, text in charts.ranked_outputs(evidence)
    ]
    caption = f"How often each score came up, in {wording.support(evidence)}."
    bins = [round(share, 3) for share in chart.before]
    return {
        "caption": caption,
        "bins": bins,
        "low": chart.low,
        "high": chart.high,
        "outputs": outputs,
    }


def _values(result: Result) -> list[tuple[str, str, list[str]]]:
    """Each column's value now, and in each answer that changes it."""
    terms = Terms.of(result)
    answers = [
        {key_of(c.feature): c for c in answer.changes if isinstance(c, FeatureChange)}
        for answer in result.counterfactuals
    ]
    changed = {key: change for changes in answers for key, change in changes.items()}
    # A group of one-hot columns changes under a name that the row does not hold.
    columns = {key_of(name): (name, value) for name, value in result.original.items()}
    columns |= {key: (change.feature, change.before) for key, change in changed.items()}
    rows = []
    for key, (name, value) in columns.items():
        now = terms.ends(changed[key])[0] if key in changed else terms.value(name, value)
        after = [terms.ends(own[key])[1] if key in own else "" for own in answers]
        rows.append((terms.label(name), now, after))
    return rows
