"""Inputs, estimates and jobs as the page shows them. `front/text/types.d.ts` has the fields."""

from collections.abc import Iterator, Sequence
from itertools import count, pairwise
from typing import Any

from butfor._core.live import LiveText, Passage, Span
from butfor._core.results import Result
from butfor._report import diffs
from butfor._report.viewer.about import about
from butfor._report.wording import STATUS, printable, shortened
from butfor._web.text.inputs import Input
from butfor._web.text.jobs import Job
from butfor._web.text.messages import MOST_ANSWERS, MOST_OUTPUTS, USUAL_OUTPUTS

_MOST_IN_A_LIST = 200


def contents(model: LiveText, inputs: int, notes: Sequence[str], asks: bool) -> dict[str, Any]:
    settings = model.settings
    facts = about(Result(model.kind, "none_found", "", settings=settings))
    return {
        "kind": model.kind,
        "inputs": inputs,
        "about": facts + [("Labels", ", ".join(model.labels))] * bool(model.labels),
        "notes": list(notes),
        "asksFirst": asks,
        "units": list(model.units),
        "labels": list(model.labels),
        "target": str(settings.get("target", "")),
        "hiding": _hiding(settings) if model.kind == "prompt" else "is deleted",
        "frame": _frame(settings),
        "mostSamples": model.most_samples,
        "answers": [min(settings["count"], MOST_ANSWERS), MOST_ANSWERS],
        "outputs": [USUAL_OUTPUTS, MOST_OUTPUTS],
    }


def _hiding(settings: dict[str, Any]) -> str:
    return f'becomes "{settings["mask"]}"' if settings["mask"] else "is deleted"


def _frame(settings: dict[str, Any]) -> list[tuple[str, str]]:
    """What the model reads around every input."""
    system, prompt = settings.get("generator", settings).get("system"), settings.get("prompt")
    around = diffs.texts_of(prompt) if prompt not in (None, "{input}") else []
    return [("system", system)] * bool(system) + [(role or "", text) for role, text in around]


def title(given: Input) -> str:
    if given.root is None:
        return "Your own input"
    return f"Input {given.root:,}" + ("" if given.is_original else ", edited")


def listed(given: Input, search: Job | None) -> dict[str, Any]:
    """It shows the user's last message, since the rest is often the same in all."""
    spoken = [(role, text) for role, text in diffs.outline(given.content) if role != "tools"]
    texts = [text for role, text in spoken if role == "user"] or [t for _, t in spoken] or [""]
    text = " / ".join(diffs.pair_in(given.content)) or texts[-1]
    status = search and (search.result.status if search.state == "done" else search.state)
    return {
        "id": given.id,
        "title": title(given),
        "excerpt": shortened(" ".join(text.split()), _MOST_IN_A_LIST),
        "status": status,
        "statusText": status and STATUS.get(status, status),
    }


def passages(found: Sequence[Passage]) -> list[dict[str, Any]]:
    numbers = count()
    return [
        {
            "label": printable(one.label.removeprefix("the ")),
            "text": one.text if one.is_text else None,
            "stretches": list(_stretches(one, numbers)),
        }
        for one in found
    ]


def _stretches(passage: Passage, numbers: Iterator[int]) -> Iterator[dict[str, Any]]:
    edges = [0, *(edge for part in passage.parts for edge in part), len(passage.text)]
    for at, span in enumerate(pairwise(edges)):
        if at % 2 or span[0] < span[1]:
            yield {"part": next(numbers) if at % 2 else None, "pieces": _pieces(passage, span)}


def _pieces(passage: Passage, span: Span) -> list[diffs.Piece]:
    (position, end), cuts = span, []
    for first, last in passage.causes:
        if (first := max(first, position)) < (last := min(last, end)):
            cuts += [(position, first, ""), (first, last, "cause")]
            position = last
    texts = [(passage.text[a:b], mark) for a, b, mark in [*cuts, (position, end, "")] if a < b]
    return [(printable(t.replace("\r\n", "\n"), keep_lines=True), mark) for t, mark in texts]


def uncounted(model: LiveText, *, is_search: bool) -> Iterator[str]:
    """What may cost money and is not in an estimate."""
    settings = model.settings
    if "function" in model.places:
        yield "butfor cannot see what your function spends, so its tokens are not counted."
    if "judge" in settings.get("scorer", ()):
        yield "Besides, the judge is called up to 3 times for each sample."
    if is_search and "judge" in settings.get("guard", {}).get("scorer", ()):
        yield "Besides, the guard's judge rates the outputs of each edit that meets the goal."
    if is_search and isinstance(settings.get("repair") or settings.get("rewriter"), dict):
        yield "The calls of the model that rewords come on top."
