"""An input beside its edit, in words: from a trial, or from a search's answer."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from butfor._core.live import LiveText, Passage, Trial
from butfor._core.results import Counterfactual, Result, TextChange
from butfor._core.spans import diff_words, shared_length
from butfor._core.words import pieces
from butfor._report import diffs, wording
from butfor._report.figures import chance
from butfor._report.viewer import cases
from butfor._report.viewer.scales import scale_of
from butfor._web.text.bench import Bench, Comparison

_AROUND_AN_EDIT, _MOST_PIECES_COMPARED, _MOST_LABELS = 60, 4000, 6
_SIDE: dict[str, Any] = dict.fromkeys(["verdict", "score", "samples", "reasoning", "edit"])
_SIDE |= {"lead": "", "chances": [], "notes": []}


def of_search(bench: Bench, result: Result, root: int | None) -> dict[str, Any]:
    """The result as a case, with each answer's input kept for the page to go on from."""
    case = cases.brief(result, 1) | cases.details(result, ())
    before = _SIDE | {key: case[key] for key in ("score", "samples", "reasoning")}
    before["lead"] = case["headline"]
    views = []
    for answer in case["answers"]:
        after = _SIDE | {key: answer[key] for key in ("score", "samples", "reasoning")}
        after |= {"lead": f"{answer['effect']}.", "edit": answer["edit"]["after"]}
        views.append([before | {"edit": answer["edit"]["before"]}, after])
    return {
        "case": case,
        "inputs": [bench.inputs.keep(one.input, root).id for one in result.counterfactuals],
        "views": [_view(sides, case["scale"], []) for sides in views or [[before]]],
        "cached": result.usage.cached_samples,
    }


def of_trial(model: LiveText, done: Comparison) -> dict[str, Any]:
    scale, notes = None, []
    if model.kind == "prompt":
        sides, scale = _sampled(model.settings, done.trials)
        notes += ["The outputs before are those of your earlier run."] * done.reuses
    else:
        sides = [_decided(trial, done.trials[0]) for trial in done.trials]
    for side, trial in zip(sides, done.trials, strict=True):
        side["notes"] = list(trial.notes)
    if len(sides) > 1:
        edit = _difference(*(model.passages(i.content, model.units[0]) for i in done.inputs))
        for side, other in zip(sides, ("after", "before"), strict=True):
            side["edit"] = diffs.without(edit, other)
    return _view(sides, scale, notes)


def _view(sides: list[dict[str, Any]], scale: Any, notes: list[str]) -> dict[str, Any]:
    return {"sides": sides, "scale": scale, "notes": notes}


def _sampled(settings: dict[str, Any], trials: Sequence[Trial]) -> tuple[list[Any], Any]:
    evidence = [trial.evidence for trial in trials if trial.evidence]
    first, target = evidence[0].estimate, settings.get("threshold")
    if target is None:
        low = 0 if settings["aggregate"] == "rate" else settings["bounds"][0]
        target = low + settings["relative"] * (first - low)
    scores = [one.estimate for one in evidence if math.isfinite(one.estimate)]
    base = Result("prompt", "none_found", "", target=None if math.isnan(target) else target)
    base = replace(base, settings=settings)
    marks = tuple(Counterfactual("", (), score) for score in scores)
    scale = scale_of(replace(base, score=next(iter(scores), None), counterfactuals=marks))
    sides = list[dict[str, Any]]()
    for own, other in zip(evidence, reversed(evidence), strict=True):
        result = replace(base, score=own.estimate, evidence=own)
        nothing = f"None of its {own.unscored:,} outputs could be scored."
        side = {
            "lead": wording.headline(result) if own.samples else nothing,
            "score": cases.shown_score(result, own.estimate, scale),
            "samples": cases.shown_samples(own, other),
            # A relative goal is measured from the first, which so cannot meet it.
            "verdict": None if "relative" in settings and not sides else _verdict(result),
        }
        sides.append(_SIDE | side)
    return sides, scale and scale.shown()


def _verdict(result: Result) -> tuple[str, str] | None:
    """Only what the interval shows. An output that was not scored may have hidden the trait."""
    own, target, raises = result.evidence, result.target, result.settings["goal"] == "raise"
    if own is None or own.low is None or own.high is None or target is None:
        return None
    if not own.low < target <= own.high:
        if (own.low >= target) != raises:
            return "misses the goal", "failed"
        if not own.unscored:
            return "meets the goal", "found"
        return "unclear: some outputs were not scored", "none_found"
    return "unclear: draw more outputs", "none_found"


def _decided(trial: Trial, first: Trial) -> dict[str, Any]:
    """The labels keep the first trial's order, so that the two sides read across."""
    chances = trial.probabilities or {}
    known = first.probabilities or chances
    shown = sorted(chances, key=lambda label: (-known[label], label))[:_MOST_LABELS]
    shown += [trial.outcome] * (trial.outcome is not None and trial.outcome not in shown)
    said = "neither label" if trial.outcome is None else wording.quoted(trial.outcome)
    verdict = ("same decision", "") if trial.outcome == first.outcome else ("flipped", "found")
    is_compared = trial is not first and None not in (trial.outcome, first.outcome)
    return _SIDE | {
        "lead": f"The model says {said}." if chances else "The model gave no usable decision.",
        "chances": [(name, chance(chances[name], [0.5]), chances[name]) for name in shown],
        "reasoning": trial.reasoning,
        "verdict": verdict if is_compared else None,
    }


def _difference(old: Sequence[Passage], new: Sequence[Passage]) -> list[diffs.Piece]:
    before, after, marked = _by_label(old), _by_label(new), list[diffs.Piece]()
    for key in before | after:
        if (was := before.get(key, "")) != (now := after.get(key, "")):
            if key[0] and len(before) > 1:
                marked.append(("\n" * bool(marked) + f"{key[0].removeprefix('the ')}: ", "name"))
            marked += diffs.marked(was, _changes(was, now), _AROUND_AN_EDIT)
    return marked


def _by_label(passages: Sequence[Passage]) -> dict[tuple[str, int], str]:
    seen, texts = Counter[str](), {}
    for passage in passages:
        seen[passage.label] += 1
        texts[passage.label, seen[passage.label]] = passage.text
    return texts


def _changes(was: str, now: str) -> list[TextChange]:
    """Word by word takes quadratic time, so a long stretch that differs is shown whole."""
    old, new = pieces(was), pieces(now)
    head = shared_length(old, new)
    tail = shared_length(old[head:][::-1], new[head:][::-1])
    start = len("".join(old[:head]))
    was, now = ("".join(one[head : len(one) - tail]) for one in (old, new))
    is_long = len(old) + len(new) - 2 * (head + tail) > _MOST_PIECES_COMPARED
    found = [TextChange(0, len(was), was, now)] if is_long else diff_words(was, now)
    return [replace(one, start=one.start + start, end=one.end + start) for one in found]
