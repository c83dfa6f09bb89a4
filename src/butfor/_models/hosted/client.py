"""Requests to a server: their retries, and what each error means."""

import json
import math
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, TypeVar

import tenacity

from butfor._core.awaiting import awaited
from butfor._core.deadlines import TimeLimitError, check_time, seconds_left, within
from butfor._core.errors import InputError, ModelError, UnavailableError
from butfor._core.validation import NonNegativeInt, PositiveFloat, validate
from butfor._models.hosted.connection import Connection

_LONGEST_WAIT = 60.0
"""Rate limits count by the minute, so a server that asks for more seconds is not just busy."""
_BACKOFF = tenacity.wait_exponential(multiplier=0.25, max=_LONGEST_WAIT)
"""With the default of five retries, a dead server is reported within eight seconds."""
_LONGEST_QUOTE = 300
"""Enough characters for a server's message, and too few for its whole error page."""
_TOO_LONG = re.compile(
    r"context[ _](length|size|window)|exceed_context|too many tokens|maximum.{0,30}length"
    r"|max_model_len|(prompt|input|message).{0,20}too long|prompt has \d+ tokens",
    re.IGNORECASE,
)
_NO_QUOTA = re.compile(r"insufficient_quota|billing_error|credit balance is too low")
_FILTERED = re.compile(
    r"content[ _](filter|policy|management policy)|moderation|flagged|guardrail", re.IGNORECASE
)
_OF_THE_KEY = re.compile(r"api[ _-]?key|unauthori[sz]ed|authenticat", re.IGNORECASE)
_RETRY_DELAY = re.compile(r'"retryDelay":\s*"([\d.]+)s"')
"""Gemini names its wait in the body."""
_ONE_PROMPTS_OWN = (
    *("n", "tools", "tool_choice", "response_format", "logprobs", "top_logprobs", "include"),
    *("system", "instructions", "text", "functions", "function_call", "parallel_tool_calls"),
)
"""Left out of the plain request that shows whether a server works at all."""
_GREETING = {"messages": [{"role": "user", "content": "Hi"}], "prompt": "Hi", "input": "Hi"}
_T = TypeVar("_T")


class RejectedError(ModelError):
    """The server found a request invalid. `detail` is what it said."""

    def __init__(self, message: str, detail: str = "") -> None:
        super().__init__(message)
        self.detail = detail


class FilteredError(RejectedError):
    """The server's moderation stopped the prompt."""


class _ForbiddenError(RejectedError):
    """A 403, which may be for this request or for every one."""


class _TransientError(Exception):
    """Trying again can help. `wait` is the seconds that the server asked for, or 0.

    `is_busy` says that the fault is the server's load, and so cannot be this request's.
    """

    def __init__(self, message: str, wait: float = 0, *, is_busy: bool = False) -> None:
        super().__init__(message)
        self.wait, self.is_busy, self.tries = wait, is_busy, 1


class Client:
    """Safe to share between threads."""

    def __init__(self, connection: Connection, retries: int, timeout: float) -> None:
        self._retries = validate("retries", retries, NonNegativeInt)
        self._timeout = validate("timeout", timeout, PositiveFloat | None)
        self.connection, self.address = connection, connection.address
        self._has_met_bad_request = False

    def ask(self, path: str, body: Mapping[str, Any], read: Callable[[Any], _T]) -> _T:
        """What `read` makes of the JSON that the server replies."""
        content = self._post(path, body)
        try:
            return read(json.loads(content))
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise ModelError(
                f"The server at {self.address} sent a reply that is not in "
                f"{self.connection.maker.name}'s format: "
                f"{self._quote(content.decode(errors='replace'))}."
            ) from error

    def _post(self, path: str, body: Mapping[str, Any]) -> bytes:
        """The body of the server's reply.

        Where retries do not help, a plain request shows whether the server or this one is at fault.
        Once one was, more are likely, and it is the plain request that waits out a passing fault.
        """
        hurries = self._has_met_bad_request
        try:
            return self._retried(path, body, self._retries, hurries=hurries)
        except _TransientError as error:
            fault = error
        except _ForbiddenError as error:
            if not self._answers(path, body, self._retries):
                raise UnavailableError(str(error)) from None
            raise
        tried = f"{self.address} at try {fault.tries}"
        if fault.is_busy or not self._answers(path, body, self._retries if hurries else 0):
            raise UnavailableError(f"Gave up on the server at {tried}: {fault}.")
        if hurries:
            with suppress(_TransientError):
                return self._post_once(path, body)
        self._has_met_bad_request = True
        raise ModelError(f"The server at {self.address} fails on this prompt alone: {fault}.")

    def _answers(self, path: str, body: Mapping[str, Any], retries: int) -> bool:
        plain = {k: _GREETING.get(k, v) for k, v in body.items() if k not in _ONE_PROMPTS_OWN}
        try:
            self._retried(path, plain, retries)
        except (_TransientError, _ForbiddenError):
            return False
        except (RejectedError, InputError):
            pass
        return True

    def _retried(
        self, path: str, body: Mapping[str, Any], retries: int, *, hurries: bool = False
    ) -> bytes:
        """`hurries` leaves out the waits, unless the server is busy.

        The makers' clients' retries go by the status alone, so they would repeat a request
        that failed for lack of quota (a 429) or for its length (a 500 from some servers).
        """

        def wait(state: tenacity.RetryCallState) -> float:
            fault = _error_of(state)
            fault.tries = state.attempt_number
            return fault.wait or (0 if hurries and not fault.is_busy else _BACKOFF(state))

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_TransientError),
            wait=wait,
            stop=lambda s: s.attempt_number > retries or s.upcoming_sleep > _LONGEST_WAIT,
            before_sleep=_check_time_to_wait,
            reraise=True,
        )
        return retrying(self._post_once, path, body)

    def _post_once(self, path: str, body: Mapping[str, Any]) -> bytes:
        library, timeout = self.connection.library(), self._timeout or math.inf
        client = self.connection.client(self._timeout)
        check_time()
        try:
            # The client's own timeout is for each read, so a server that drips would never trip it.
            seconds = min(timeout, seconds_left())
            content = within(
                seconds, lambda: awaited(client.post(path, body=dict(body), cast_to=bytes))
            )
            if (fault := self._hidden_fault(content, body.get("model"))) is None:
                return bytes(content)
        except library.APIStatusError as error:
            status, headers = error.response.status_code, error.response.headers
            fault = self._error_for(status, error.response.text, headers, body.get("model"))
        except (library.APITimeoutError, TimeoutError):
            late = _TransientError(f"it did not answer within {timeout:g} seconds")
            fault = late if seconds_left() else TimeLimitError()
        except library.APIConnectionError:
            fault = _TransientError("the connection failed. Check that it is running")
        # Raised out here, so that no traceback holds the client's error: it may quote the key.
        raise fault

    def _hidden_fault(self, content: bytes, model: object) -> Exception | None:
        """The fault in a reply of status 200. Gateways send that status before the model runs."""
        text = content.decode(errors="replace").strip()
        try:
            fields = json.loads(text)
        except ValueError:
            return _TransientError("its reply was cut off") if text[:1] in ("", "{") else None
        if not isinstance(fields, dict):
            return None
        choices = fields.get("choices") or []
        has_failed = isinstance(choices, list) and any(map(_ended_in_error, choices))
        if has_failed or (fields.get("status") == "failed" and not fields.get("error")):
            return _TransientError("the model failed while it wrote")
        if choices or not (error := fields.get("error")):
            return None
        code = str(error.get("code") if isinstance(error, dict) else None)
        status = 400 if code.startswith("invalid_") else 429 if "rate_limit" in code else 500
        status = int(code) if re.fullmatch(r"[45]\d\d", code) else status
        return self._error_for(status, json.dumps({"error": error}), {}, model)

    def _error_for(
        self, status: int, text: str, headers: Mapping[str, str], model: object
    ) -> Exception:
        said, server = self._quote(text), f"The server at {self.address}"
        detail, maker = self.connection.redacted(text), self.connection.maker
        if status in (400, 403) and _FILTERED.search(text):
            return FilteredError(f"{server} filtered the prompt ({status}): {said}.", detail)
        if status == 401 or (status == 403 and _OF_THE_KEY.search(text)):
            advice = self.connection.key_advice()
            return UnavailableError(f"{server} rejected the API key ({status}). {advice}")
        if status == 403 and "logprobs" not in text:
            return _ForbiddenError(f"{server} forbids the request (403): {said}.", detail)
        if status == 402 or _NO_QUOTA.search(text):
            return UnavailableError(f"{server} says that the quota is used up: {said}.")
        if status == 413 or (status in (400, 422, 500) and _TOO_LONG.search(text)):
            return InputError(f"The prompt is too long for the model's context: {said}.")
        if status in (408, 409, 429) or status >= 500:
            delay = _RETRY_DELAY.search(text)
            wait = _seconds(headers.get("retry-after") or (delay[1] if delay else ""))
            return _TransientError(
                f"it answered {status}: {said}", wait, is_busy=status in (429, 503, 529)
            )
        if status in (404, 405):
            return UnavailableError(
                f"{server} has no model {model!r} or no such endpoint: {said}. "
                "Check the name, and the address"
                + ("." if maker.added_path else ", which ends in /v1.")
            )
        message = f"{server} rejected the request ({status}): {said}."
        return RejectedError(message, detail)

    def _quote(self, text: str) -> str:
        """The server's own words, from any of the shapes in which servers wrap them."""
        try:
            said = json.loads(text)
        except ValueError:
            said = text
        said = said[0] if isinstance(said, list) and said else said
        for key in ("error", "detail", "message"):
            if isinstance(said, dict) and key in said:
                said = said[key]
        words = " ".join(self.connection.redacted(str(said)).split())
        return words[:_LONGEST_QUOTE].rstrip(".") or "no reason given"


def _error_of(state: tenacity.RetryCallState) -> Any:
    return state.outcome and state.outcome.exception()


def _check_time_to_wait(state: tenacity.RetryCallState) -> None:
    if state.upcoming_sleep > seconds_left():
        raise TimeLimitError


def _ended_in_error(choice: object) -> bool:
    return isinstance(choice, dict) and choice.get("finish_reason") == "error"


def _seconds(retry_after: str) -> float:
    """The wait in a `Retry-After` header, which holds seconds or a date. 0 if it holds neither."""
    if re.fullmatch(r"\d+(\.\d+)?", retry_after):
        return float(retry_after)
    try:
        return max(0, (parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds())
    except (ValueError, TypeError):
        return 0
