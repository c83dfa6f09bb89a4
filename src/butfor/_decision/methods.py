"""Which searches make up each method. Those that need torch import it on use."""

from collections.abc import Callable
from functools import partial
from typing import Any

from butfor._core.errors import InputError
from butfor._decision.options import AutoOptions, Options, PaperOptions, SlotOptions
from butfor._decision.search.evaluator import Judge
from butfor._decision.search.slot_search import SlotSearch
from butfor._decision.templates.form import Edit
from butfor._decision.templates.slots import Text


class NoGradients(InputError):
    def __init__(self, why: str) -> None:
        super().__init__(f"This method needs gradients, and {why}. Use method 'slots' or 'auto'.")


def search(judge: Judge, method: str, options: Options, count: int, seed: int, local: Any) -> None:
    """Run a method, leaving its candidates with the judge. `local` is a local model's decider."""
    if isinstance(options, PaperOptions):
        return _paper(judge, method, options, seed, local)
    find = _finder(judge, options, seed, local)
    while len(judge.answers) < count and (answer := find()):
        judge.accept(answer)
    return None


def _finder(judge: Judge, options: SlotOptions, seed: int, local: Any) -> Callable[[], Edit | None]:
    if local is not None and local.find_forks():
        judge.decisions[judge.form.text] = local.decide([judge.form.text])[0]
    slots = SlotSearch(judge, options, seed)
    if local is None or not isinstance(options, AutoOptions) or options.gradients is False:
        return slots.find
    from butfor._decision.gradient.guided import GuidedSearch

    kinds = {isinstance(field.slot, Text) for field in judge.form.editable.values()}
    insists = bool(options.gradients) or not options.slots
    if not (insists or True in kinds or local.model.is_costly):
        return slots.find
    guided = GuidedSearch(judge, local, options)

    def find() -> Edit | None:
        try:
            answer = guided.find()
        except NoGradients:
            if insists:
                raise
            return slots.find()
        # On free text the slot search could find fewer words, but not natural ones.
        if options.slots and (answer is None or kinds == {False}):
            return slots.find(answer)
        return answer

    return find


def _paper(judge: Judge, method: str, options: PaperOptions, seed: int, local: Any) -> None:
    from butfor._decision.gradient import drivex
    from butfor._decision.gradient.token_search import TokenSearch

    steps: dict[str, Any] = {
        "drivex": drivex.drivex,
        "pez": drivex.pez,
        "dab": drivex.dab,
        "gcg": drivex.gcg,
    }
    tokens = TokenSearch(judge, local, options, seed)
    if tokens.original:
        tokens.run(partial(steps[method], options=options))
