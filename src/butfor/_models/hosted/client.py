"""A connection to an OpenAI-compatible server: its key, its retries and its errors."""

import json
import math
import os
import re
import threading
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import tenacity

from butfor._core.deadlines import TimeLimitError, check_time, seconds_left, within
from butfor._core.errors import InputError, ModelError, UnavailableError, require
from butfor._core.validation import NonNegativeInt, PositiveFloat, validate

_OPENAI = "https://api.openai.com/v1"
_LONGEST_WAIT = 60.0
"""Rate limits count by the minute, so a server that asks for more seconds is not just busy."""
_BACKOFF = tenacity.wait_exponential(multiplier=0.25, max=_LONGEST_WAIT)
"""With the default of five retries, a dead server is reported within eight seconds."""
_LONGEST_QUOTE = 300
"""Enough characters for a server's message, and too few for its whole error page."""
_SHORTEST_KEY = 6
"""A shorter key is a placeholder such as "x", and redacting it would garble a message."""
_TOO_LONG = re.compile(
    r"context[ _](length|size|window)|exceed_context|too many tokens|maximum.{0,30}length"
    r"|max_model_len|(prompt|input|message).{0,20}too long|prompt has \d+ tokens",
    re.IGNORECASE,
)
_ONE_PROMPTS_OWN = ("n", "tools", "tool_choice", "response_format")
"""Left out of the plain request that shows whether a server works at all."""
_CREDENTIAL = re.compile(r"key|token|secret|sig|pass|auth|code", re.IGNORECASE)
"""The names in an address's query whose values say who asks, and not which model answers."""
_CONNECTING = threading.Lock()


class RejectedError(ModelError):
    """The server found a request invalid. `detail` is what it said."""

    def __init__(self, message: str, detail: str = "") -> None:
        super().__init__(message)
        self.detail = detail


class _TransientError(Exception):
    """Trying again can help. `wait` is the seconds that the server asked for, or 0.

    `is_busy` says that the fault is the server's load, and so cannot be this request's.
    """

    def __init__(self, message: str, wait: float = 0, *, is_busy: bool = False) -> None:
        super().__init__(message)
        self.wait, self.is_busy, self.tries = wait, is_busy, 1


class Client:
    """Safe to share between threads. A pickled copy holds no key: it reads its own environment."""

    def __init__(
        self, base_url: str | None, api_key: str | None, retries: int, timeout: float
    ) -> None:
        self._retries = validate("retries", retries, NonNegativeInt)
        self._timeout = validate("timeout", timeout, PositiveFloat | None)
        self._base_url = base_url or os.environ.get("OPENAI_BASE_URL") or _OPENAI
        self.address = _without_secrets(self._base_url)
        self._query = dict(parse_qsl(urlsplit(self._base_url).query))
        self.routing = {k: v for k, v in self._query.items() if not _CREDENTIAL.search(k)}
        """What the address's query says of the model, such as a deployment or a version."""
        self._has_met_bad_request = False
        self._api_key, self._was_given_key = api_key, bool(api_key)
        self._openai: Any = None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_api_key": None, "_openai": None}

    def post(self, path: str, body: Mapping[str, Any]) -> bytes:
        """The body of the server's reply.

        Where retries do not help, a plain request shows whether the server or this one is at fault.
        Once one was, more are likely, and it is the plain request that waits out a passing fault.
        """
        hurries = self._has_met_bad_request
        try:
            return self._retried(path, body, self._retries, hurries=hurries)
        except _TransientError as error:
            fault = error
        tried = f"{self.address} at try {fault.tries}"
        if fault.is_busy or not self._answers(path, body, self._retries if hurries else 0):
            raise UnavailableError(f"Gave up on the server at {tried}: {fault}.")
        if hurries:
            with suppress(_TransientError):
                return self._post_once(path, body)
        self._has_met_bad_request = True
        raise ModelError(f"The server at {self.address} fails on this prompt alone: {fault}.")

    def _answers(self, path: str, body: Mapping[str, Any], retries: int) -> bool:
        greeting = {"messages": [{"role": "user", "content": "Hi"}], "prompt": "Hi"}
        plain = {k: greeting.get(k, v) for k, v in body.items() if k not in _ONE_PROMPTS_OWN}
        try:
            with suppress(RejectedError, InputError):
                self._retried(path, plain, retries)
        except _TransientError:
            return False
        return True

    def _retried(
        self, path: str, body: Mapping[str, Any], retries: int, *, hurries: bool = False
    ) -> bytes:
        """`hurries` leaves out the waits, unless the server is busy.

        The `openai` client's own retries go by the status alone, so they would repeat a request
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
        openai = require("openai", "openai")
        connection, timeout = self._connect(), self._timeout or math.inf
        check_time()
        try:
            # The client's own timeout is for each read, so a server that drips would never trip it.
            seconds = min(timeout, seconds_left())
            content = within(seconds, lambda: connection.post(path, body=body, cast_to=bytes))
            if (fault := self._hidden_fault(content, body.get("model"))) is None:
                return bytes(content)
        except openai.APIStatusError as error:
            status, headers = error.response.status_code, error.response.headers
            fault = self._error_for(status, error.response.text, headers, body.get("model"))
        except (openai.APITimeoutError, TimeoutError):
            late = _TransientError(f"it did not answer within {timeout:g} seconds")
            fault = late if seconds_left() else TimeLimitError()
        except openai.APIConnectionError:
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
        if isinstance(choices, list) and any(map(_ended_in_error, choices)):
            return _TransientError("the model failed while it wrote")
        if choices or not (error := fields.get("error")):
            return None
        code = str(error.get("code") if isinstance(error, dict) else None)
        return self._error_for(
            int(code) if re.fullmatch(r"[45]\d\d", code) else 500, text, {}, model
        )

    def _key(self) -> str:
        return (self._api_key or os.environ.get("OPENAI_API_KEY") or "").strip()

    def _connect(self) -> Any:
        key = self._key()
        if not key and self.address == _OPENAI:
            raise UnavailableError(f"There is no API key for {_OPENAI}. {self._key_advice()}")
        if not (key.isascii() and key.isprintable()):
            raise UnavailableError(f"The API key holds a stray character. {self._key_advice()}")
        with _CONNECTING:
            self._openai = self._openai or require("openai", "openai").OpenAI(
                base_url=self._base_url.partition("?")[0],
                default_query=self._query,
                api_key=key or "none",
                max_retries=0,
                timeout=self._timeout,
            )
        return self._openai

    def _key_advice(self) -> str:
        if self._was_given_key and not self._api_key:
            return "api_key= is never sent to workers: set OPENAI_API_KEY where they run."
        return "Check api_key=." if self._api_key else "Set OPENAI_API_KEY."

    def _error_for(
        self, status: int, text: str, headers: Mapping[str, str], model: object
    ) -> Exception:
        said, server = self.quote(text), f"The server at {self.address}"
        if status in (401, 403):
            advice = self._key_advice()
            return UnavailableError(f"{server} rejected the API key ({status}). {advice}")
        if status == 402 or "insufficient_quota" in text:
            return UnavailableError(f"{server} says that the quota is used up: {said}.")
        if status == 413 or (status in (400, 422, 500) and _TOO_LONG.search(text)):
            return InputError(f"The prompt is too long for the model's context: {said}.")
        if status in (408, 409, 429) or status >= 500:
            wait = _seconds(headers.get("retry-after", ""))
            return _TransientError(
                f"it answered {status}: {said}", wait, is_busy=status in (429, 503)
            )
        if status in (404, 405):
            return UnavailableError(
                f"{server} has no model {model!r} or no such endpoint: {said}. "
                "Check the name, and that the address ends in /v1."
            )
        message = f"{server} rejected the request ({status}): {said}."
        return RejectedError(message, self._redact(text))

    def quote(self, text: str) -> str:
        """The server's own words, from any of the shapes in which servers wrap them."""
        try:
            said = json.loads(text)
        except ValueError:
            said = text
        for key in ("error", "detail", "message"):
            if isinstance(said, dict) and key in said:
                said = said[key]
        words = " ".join(self._redact(str(said)).split())
        return words[:_LONGEST_QUOTE].rstrip(".") or "no reason given"

    def _redact(self, text: str) -> str:
        return text.replace(self._key(), "[key]") if len(self._key()) >= _SHORTEST_KEY else text


def _error_of(state: tenacity.RetryCallState) -> Any:
    return state.outcome and state.outcome.exception()


def _check_time_to_wait(state: tenacity.RetryCallState) -> None:
    if state.upcoming_sleep > seconds_left():
        raise TimeLimitError


def _ended_in_error(choice: object) -> bool:
    return isinstance(choice, dict) and choice.get("finish_reason") == "error"


def _without_secrets(url: str) -> str:
    """The address less any password or query, fit for messages and results."""
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except (ValueError, AttributeError):
        usable = False
    if not usable:
        raise InputError("base_url must be an address such as 'http://localhost:8000/v1'.")
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"


def _seconds(retry_after: str) -> float:
    """The wait in a `Retry-After` header, which holds seconds or a date. 0 if it holds neither."""
    if re.fullmatch(r"\d+(\.\d+)?", retry_after):
        return float(retry_after)
    try:
        return max(0, (parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds())
    except (ValueError, TypeError):
        return 0
