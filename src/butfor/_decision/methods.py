"""Which searches make up each method. Those that need torch import it on use."""

from collections.abc import Callable
from typing import Any

from butfor._core.deadlines import TimeLimitError
from butfor._decision.budget import BudgetSpent
from butfor._decision.deciders.base import NoGradients
from butfor._decision.deciders.models import DecisionModel
from butfor._decision.natural.search import NaturalSearch, Rewriting
from butfor._decision.options import (
    AutoOptions,
    MethodOptions,
    NaturalOptions,
    PaperOptions,
    SlotOptions,
)
from butfor._decision.search.evaluator import Evaluator
from butfor._decision.search.slot_search import SlotSearch
from butfor._decision.templates.form import Edit


def search(
    evaluator: Evaluator,
    model: DecisionModel,
    method: str,
    options: MethodOptions,
    count: int,
    seed: int,
    rewriting: Rewriting | None = None,
) -> str:
    """Run a method, which leaves its candidates with the evaluator, and say how it ended."""
    evaluator.budget.reserve = min(count + 1, evaluator.budget.max_samples // 2)
    try:
        if isinstance(options, NaturalOptions):
            assert rewriting is not None
            NaturalSearch(evaluator, rewriting, options, seed).run(count)
        elif isinstance(options, PaperOptions):
            _run_paper(evaluator, evaluator.decider, method, options, seed)
        else:
            find = _finder(evaluator, evaluator.decider, model, options, seed)
            while len(evaluator.answers) < count and (answer := find()):
                evaluator.accept(answer)
    except BudgetSpent as spent:
        return str(spent)
    except TimeLimitError:
        return "time_limit"
    return "finished"


def ranked(evaluator: Evaluator, options: MethodOptions) -> list[Edit]:
    """Finished answers, and then other flips if the search had no time to finish any more."""
    flips = evaluator.smallest_first(evaluator.flips_so_far())
    if isinstance(options, NaturalOptions):
        most = options.max_changes or float("inf")
        return evaluator.answers or [e for e in flips if evaluator.size(e).changes <= most]
    if isinstance(options, SlotOptions):
        answers = sorted(evaluator.answers, key=evaluator.size)
        spares = [edit for edit in flips if evaluator.size(edit).changes <= options.max_changes]
        return answers + [edit for edit in spares if edit not in answers]
    if options.encoder and len(flips) > 1:
        from butfor._decision.bertscore import load_bertscore

        bertscore = load_bertscore(options.encoder)
        flips.sort(key=lambda edit: -bertscore.score(evaluator.form.text, edit.text))
    return flips


def _finder(
    evaluator: Evaluator, decider: Any, model: DecisionModel, options: SlotOptions, seed: int
) -> Callable[[], Edit | None]:
    """What finds the next answer: the slot search, or for `auto` the gradient search before it."""
    form = evaluator.form
    if decider.find_branches(evaluator.target):
        evaluator.decisions[form.text] = decider.decide([form.text])[0]
    slots = SlotSearch(evaluator, options, seed)
    if not model.has_gradients or not isinstance(options, AutoOptions):
        return slots.find
    gradients_pay = options.needs_gradients() or form.texts or model.is_costly
    if options.gradients is False or not gradients_pay:
        return slots.find
    from butfor._decision.gradient.guided import GuidedSearch

    guided = GuidedSearch(evaluator, decider, options)

    def find() -> Edit | None:
        try:
            answer = guided.find()
        except NoGradients:
            if options.needs_gradients():
                raise
            return slots.find()
        # On free text the slot search could find fewer words, but not natural ones.
        if options.slots and (answer is None or not form.texts):
            return slots.find(answer)
        return answer

    return find


def _run_paper(
    evaluator: Evaluator, decider: Any, method: str, options: PaperOptions, seed: int
) -> None:
    from butfor._decision.gradient import drivex
    from butfor._decision.gradient.token_search import TokenSearch

    tokens = TokenSearch(evaluator, decider, options, seed)
    if tokens.original:
        tokens.run(getattr(drivex, method)(tokens, options))
