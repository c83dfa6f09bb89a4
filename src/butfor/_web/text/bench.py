"""What the routes do: from a request to an input, its estimate, and a job."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from butfor._core.costs import Cost
from butfor._core.errors import InputError, check_choice
from butfor._core.live import Inputs as Compared
from butfor._core.live import Trial
from butfor._core.plain import encode
from butfor._core.results import Result, TextChange
from butfor._core.results_file import to_line
from butfor._runs.live import LiveRun
from butfor._web.guards import RefusalError
from butfor._web.text import words
from butfor._web.text.inputs import Input, Inputs
from butfor._web.text.jobs import Job, Jobs
from butfor._web.text.messages import EditRequest, InputRequest, SearchRequest, TrialRequest

_SOURCES = {"prompt": ("input", "text", "messages"), "decision": ("input", "text", "pair")}
_AMOUNTS = ("samples", "input_tokens", "output_tokens")


@dataclass(frozen=True)
class Comparison:
    """What a trial's job gives: one input, or an input and its edit."""

    inputs: list[Input]
    trials: list[Trial]
    samples: int
    reuses: bool
    """Whether the first trial is from an earlier job."""


@dataclass(frozen=True)
class Plan:
    """Work that has been checked, and has not begun."""

    action: str
    input: Input
    most_samples: int
    cost: Callable[[], Cost]
    """For a search it takes a rehearsal, which a model that costs nothing is spared."""
    work: Callable[[], Any]


class Bench:
    """With `is_free`, the user vouches that no model costs money."""

    def __init__(self, run: LiveRun, *, is_free: bool = False) -> None:
        self.model, self.notes, self.inputs = run.model, run.notes, Inputs(run)
        self.jobs = Jobs(in_turn="local" in self.model.places)
        self.asks_first = not is_free and self.model.places != {"local"}

    def input(self, request: InputRequest) -> Input:
        given = request.model_dump(include=set(InputRequest.model_fields), exclude_none=True)
        allowed = _SOURCES[self.model.kind]
        if len(given) != 1 or (name := next(iter(given))) not in allowed:
            field = [*given][-1] if given else "text"
            raise RefusalError(422, field, f"Give one of {', '.join(allowed)}, and only one.")
        found = self.inputs.get(given[name]) if name == "input" else None
        with _blaming(name):
            self.model.check(found.content if found else given[name])
        return found or self.inputs.keep(given[name], None)

    def unit(self, unit: str | None) -> str:
        with _blaming("unit"):
            check_choice("unit", unit or self.model.units[0], self.model.units)
        return unit or self.model.units[0]

    def edited(self, request: EditRequest) -> Input:
        given, unit, model = self.input(request), self.unit(request.unit), self.model
        if not (request.off or request.texts):
            return given
        if request.off and request.texts:
            raise RefusalError(422, "texts", "Give off or texts. For both, send one request each.")
        passages = model.passages(given.content, unit)
        if max(request.off, default=-1) >= (count := sum(len(one.parts) for one in passages)):
            raise RefusalError(422, "off", f"The input has {count:,} parts, numbered from 0.")
        editable = {str(at) for at, passage in enumerate(passages) if passage.is_text}
        for name in request.texts.keys() - editable:
            raise RefusalError(422, f"texts.{name:.20}", f"Passage {name:.20} is not a text.")
        with _blaming("off" if request.off else "texts"):
            texts = {int(at): text for at, text in request.texts.items()}
            if request.off:
                content = model.masked(given.content, unit, request.off)
            else:
                content = model.rewritten(given.content, texts)
            model.check(content)
        return self.inputs.keep(content, given.root)

    def outline(self, given: Input, unit: str | None) -> dict[str, Any]:
        unit = self.unit(unit)
        searches = [j for j in self.jobs.all() if (j.action, j.input) == ("search", given.id)]
        result = next((job.result for job in searches if job.state == "done"), None)
        changes = [c for answer in result.counterfactuals for c in answer.changes] if result else []
        causes = [change for change in changes if isinstance(change, TextChange)]
        with _blaming("input"):
            self.model.check(given.content)
            passages = self.model.passages(given.content, unit, causes)
        return {
            "id": given.id,
            "input": encode(given.content),
            "unit": unit,
            "passages": words.passages(passages),
            "search": searches[0].id if searches else None,
            "title": words.title(given),
        }

    def search(self, request: SearchRequest) -> Plan:
        given, model = self.input(request), self.model
        asked = request.model_dump(include={"count", "max_samples", "target", "seed"})
        options = self.inputs.options(given) | {k: v for k, v in asked.items() if v is not None}
        if (request.max_samples or 0) > model.most_samples:
            detail = f"The most is {model.most_samples:,}, which --max-samples sets."
            raise RefusalError(422, "max_samples", detail)
        if request.target is not None:
            if not model.labels:
                raise RefusalError(422, "target", "A prompt has a trait, and no target.")
            with _blaming("target"):
                check_choice("target", request.target, [*model.labels, "opposite"])
        with _blaming(_source(request)):
            model.check_search(given.content, options)

        def work() -> Result:
            result = model.search(given.content, options)
            return replace(result, notes=(*result.notes, *self.notes))

        most = request.max_samples or model.most_samples
        return Plan("search", given, most, lambda: model.search_cost(given.content, options), work)

    def trial(self, request: TrialRequest) -> Plan:
        inputs, samples, model = [self.input(request)], request.samples, self.model
        if request.beside not in (None, inputs[0].id):
            inputs.insert(0, self.inputs.get(str(request.beside), "beside"))
        is_reused = len(inputs) > 1 and model.kind == "prompt"
        known = self._latest_trial(inputs[0], samples) if is_reused else None
        compared = Compared(inputs[0].content, inputs[1].content if inputs[1:] else None, known)
        with _blaming(_source(request)):
            cost = model.trials_cost(compared, samples)

        def work() -> Comparison:
            trials = model.trials(compared, samples, request.seed or 0)
            return Comparison(inputs, trials, samples, reuses=known is not None)

        return Plan("trial", inputs[-1], cost.samples, lambda: cost, work)

    def _latest_trial(self, given: Input, samples: int) -> Trial | None:
        done = (job.result for job in self.jobs.all() if isinstance(job.result, Comparison))
        alike = (one for one in done if (one.inputs[0].id, one.samples) == (given.id, samples))
        return next((one.trials[0] for one in alike), None)

    def estimate(self, plan: Plan) -> dict[str, Any]:
        cost = plan.cost()
        return {
            "most": _amount(cost),
            "likely": cost.likely and _amount(cost.likely),
            "needs_agreement": self.asks_first,
            "notes": list(words.uncounted(self.model, is_search=plan.action == "search")),
        }

    def start(self, plan: Plan, request: SearchRequest | TrialRequest) -> Job:
        """The one way to a model's call."""
        if (agreed := request.agree_to) or self.asks_first:
            most = _amount(plan.cost())
            if not agreed or any(getattr(agreed, name) < most[name] for name in most):
                way_out = f'To agree, send "agree_to": {json.dumps(most)}.'
                raise RefusalError(402, "agree_to", f"Nothing was spent. {way_out}")
        return self.jobs.start(Job(plan.action, plan.input.id, plan.most_samples), plan.work)

    def report(self, job: Job) -> dict[str, Any]:
        state, replies = job.state, list(job.replies)
        spent = {"samples": job.samples, "requests": len(replies), "tokens": sum(replies)}
        return {
            "id": job.id,
            "action": job.action,
            "input": job.input,
            "state": state,
            "most_samples": job.most_samples,
            "spent": spent | {"seconds": round(job.seconds, 2)},
            "error": str(job.error) if state == "failed" else None,
            "result": _plain(job.result) if state == "done" else None,
        }


def _plain(result: Result | Comparison) -> Any:
    if isinstance(result, Result):
        return json.loads(to_line(result))
    trials = (encode(replace(trial, drawn=None)) for trial in result.trials)
    return dict(zip(("before", "after"), trials, strict=False))


def _amount(cost: Cost) -> dict[str, int]:
    return {name: getattr(cost, name) for name in _AMOUNTS}


def _source(request: InputRequest) -> str:
    return next(name for name in InputRequest.model_fields if getattr(request, name) is not None)


@contextmanager
def _blaming(field: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise RefusalError(422, field, str(error)) from error
