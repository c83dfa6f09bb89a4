"""The HTTP API of a live language model."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated, Any

from fastapi import APIRouter, Path, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import Response

from butfor._core.results_file import to_line
from butfor._web.app import Part, for_page
from butfor._web.guards import RefusalError
from butfor._web.table.messages import Refusal
from butfor._web.text import comparisons, words
from butfor._web.text.bench import Bench
from butfor._web.text.jobs import Job
from butfor._web.text.messages import (
    EditRequest,
    Estimate,
    JobReply,
    ListRequest,
    Outline,
    SearchRequest,
    TrialRequest,
)

_JSON = "application/json"
_PAGE, _MOST_RECENT, _SECONDS_BETWEEN_LOOKS = 30, 10, 0.25
_REFUSALS = {
    401: "The token is missing or wrong.",
    404: "There is no such input or job.",
    413: "The request is too large.",
    422: "A field cannot be used.",
    429: "Too many requests or jobs are under way.",
}
_UNPAID = {402: "The model may cost money, and `agree_to` does not cover the estimate."}
_RESULT = {
    "type": "object",
    "description": "The fields of butfor.Result, as one line of a results file.",
    "required": ["format", "kind", "status", "original", "counterfactuals"],
}
_Name = Annotated[str, Path(max_length=40)]


def text_part(bench: Bench) -> Part:
    @asynccontextmanager
    async def lifespan(_: Any) -> AsyncIterator[None]:
        yield
        await run_in_threadpool(bench.jobs.close)

    routes = APIRouter(responses=_described(_REFUSALS), lifespan=lifespan)
    faults = _described(_UNPAID | {409: "It was cancelled.", 502: "The model failed."})
    started: dict[str, Any] = {"status_code": 202, "responses": _described(_UNPAID)}

    @routes.post(
        "/explain",
        operation_id="explain",
        response_class=Response,
        responses={200: {"content": {_JSON: {"schema": _RESULT}}}, **faults},
    )
    async def explain(asked: SearchRequest, request: Request) -> Response:
        """Search, and wait for the result. If the client hangs up, the search is cancelled."""
        job = await run_in_threadpool(lambda: bench.start(bench.search(asked), asked))
        over = asyncio.wrap_future(job.over)
        try:
            while not (over.done() or job.stop.is_set() or await request.is_disconnected()):
                await asyncio.wait([over], timeout=_SECONDS_BETWEEN_LOOKS)
        finally:
            bench.jobs.cancel(job)
        return Response(to_line(_result(job)), media_type=_JSON)

    @routes.post("/inputs", operation_id="edit", response_model=Outline)
    def edit(request: EditRequest) -> Response:
        """Add an input or edit one, and list its passages and parts. No model is called."""
        return _json(bench.outline(bench.edited(request), request.unit))

    @routes.get("/inputs/{input}", operation_id="outline", response_model=Outline)
    def outline(input: _Name, unit: Annotated[str | None, Query(max_length=20)] = None) -> Response:
        """An input's passages and parts, with the causes that its latest search found."""
        return _json(bench.outline(bench.inputs.get(input), unit))

    @routes.post("/searches/estimate", operation_id="estimate_search", response_model=Estimate)
    def estimate_search(request: SearchRequest) -> Response:
        """What this search can cost. No model is called."""
        return _json(bench.estimate(bench.search(request)))

    @routes.post("/searches", operation_id="search", response_model=JobReply, **started)
    def search(request: SearchRequest) -> Response:
        """Start a search for verified answers, as a job."""
        return _json(bench.report(bench.start(bench.search(request), request)), 202)

    @routes.post("/trials/estimate", operation_id="estimate_trial", response_model=Estimate)
    def estimate_trial(request: TrialRequest) -> Response:
        """What this trial can cost. No model is called."""
        return _json(bench.estimate(bench.trial(request)))

    @routes.post("/trials", operation_id="trial", response_model=JobReply, **started)
    def trial(request: TrialRequest) -> Response:
        """Start putting an input to the model, as a job."""
        return _json(bench.report(bench.start(bench.trial(request), request)), 202)

    @routes.get("/jobs/{job}", operation_id="job", response_model=JobReply)
    def state(job: _Name) -> Response:
        """A job's progress, what it has spent, and in the end its result."""
        return _json(bench.report(bench.jobs.get(job)))

    @routes.post("/jobs/{job}/cancel", operation_id="cancel", response_model=JobReply)
    def cancel(job: _Name) -> Response:
        """Start no further call of the model. A job that has ended stays as it is."""
        bench.jobs.cancel(found := bench.jobs.get(job))
        return _json(bench.report(found))

    _add_the_pages_own(routes, bench)
    shown = words.contents(bench.model, len(bench.inputs), bench.notes, bench.asks_first)
    return Part(routes, {"text": shown})


def _add_the_pages_own(routes: APIRouter, bench: Bench) -> None:
    @routes.get("/jobs/{job}/words", include_in_schema=False)
    def worded(job: _Name) -> Response:
        result = _result(found := bench.jobs.get(job))
        if found.action == "trial":
            return for_page(comparisons.of_trial(bench.model, result))
        return for_page(comparisons.of_search(bench, result, bench.inputs.get(found.input).root))

    @routes.get("/jobs/{job}/line", include_in_schema=False)
    def line(job: _Name) -> Response:
        if (found := bench.jobs.get(job)).action != "search":
            raise RefusalError(404, "job", "Only a search gives a line of a results file.")
        return Response(to_line(_result(found)), media_type=_JSON)

    @routes.post("/list", include_in_schema=False)
    def listing(request: ListRequest) -> Response:
        searches = [job for job in bench.jobs.all() if job.action == "search"]
        latest = {job.input: job for job in reversed(searches)}
        numbers = bench.inputs.matching(request.q)
        page = [str(number) for number in numbers[request.start : request.start + _PAGE]]
        recent = [name for name in dict.fromkeys(j.input for j in searches) if name in bench.inputs]
        inputs, searched = (
            [words.listed(bench.inputs.get(name), latest.get(name)) for name in names]
            for names in (page, recent[:_MOST_RECENT])
        )
        return for_page({"total": len(numbers), "inputs": inputs, "searched": searched})


def _result(job: Job) -> Any:
    if job.state == "failed" and job.error:
        raise job.error.with_traceback(None)
    if job.state != "done":
        raise RefusalError(409, "job", f"The job is {job.state}, and has no result.")
    return job.result


def _described(refusals: dict[int, str]) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": Refusal, "description": text} for status, text in refusals.items()}


def _json(content: Any, status: int = 200) -> Response:
    return Response(json.dumps(content, allow_nan=False), status, media_type=_JSON)
