"""A connection to an OpenAI-compatible server: its key, its retries and its errors."""

import json
import os
import re
import threading
from collections.abc import Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit

import tenacity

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
_CONNECTING = threading.Lock()


class RejectedError(ModelError):
    """The server found a request invalid. `detail` is what it said."""

    def __init__(self, message: str, detail: str = "") -> None:
        super().__init__(message)
        self.detail = detail


class _TransientError(Exception):
    """Trying again can help. `wait` is the seconds that the server asked for, or 0."""

    def __init__(self, message: str, wait: float = 0) -> None:
        super().__init__(message)
        self.wait = wait


class Client:
    """Safe to share between threads. A pickled copy holds no key: it reads its own environment."""

    def __init__(
        self, base_url: str | None, api_key: str | None, retries: int, timeout: float
    ) -> None:
        self._retries = validate("retries", retries, NonNegativeInt)
        self._timeout = validate("timeout", timeout, PositiveFloat | None)
        self._base_url = base_url or os.environ.get("OPENAI_BASE_URL") or _OPENAI
        self.address = _without_secrets(self._base_url)
        self._api_key, self._was_given_key = api_key, bool(api_key)
        self._openai: Any = None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_api_key": None, "_openai": None}

    def post(self, path: str, body: Mapping[str, Any]) -> bytes:
        """The body of the server's reply.

        The `openai` client's own retries go by the status alone, so they would repeat a request
        that failed for lack of quota (a 429) or for its length (a 500 from some servers).
        """
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_TransientError),
            wait=lambda state: _error_of(state).wait or _BACKOFF(state),
            stop=lambda s: s.attempt_number > self._retries or s.upcoming_sleep > _LONGEST_WAIT,
            retry_error_callback=self._give_up,
        )
        return retrying(self._post_once, path, body)

    def _give_up(self, state: tenacity.RetryCallState) -> None:
        tried = f"{self.address} at try {state.attempt_number}"
        raise UnavailableError(f"Gave up on the server at {tried}: {_error_of(state)}.")

    def _post_once(self, path: str, body: Mapping[str, Any]) -> bytes:
        openai = require("openai", "openai")
        try:
            return bytes(self._connect().post(path, body=body, cast_to=bytes))
        except openai.APIStatusError as error:
            fault = self._error_for(error.response, body.get("model"))
        except openai.APITimeoutError:
            fault = _TransientError(f"it did not answer within {self._timeout:g} seconds")
        except openai.APIConnectionError:
            fault = _TransientError("the connection failed. Check that it is running")
        # Raised out here, so that no traceback holds the client's error: it may quote the key.
        raise fault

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
                base_url=self._base_url, api_key=key or "none", max_retries=0, timeout=self._timeout
            )
        return self._openai

    def _key_advice(self) -> str:
        if self._was_given_key and not self._api_key:
            return "api_key= is never sent to workers: set OPENAI_API_KEY where they run."
        return "Check api_key=." if self._api_key else "Set OPENAI_API_KEY."

    def _error_for(self, response: Any, model: object) -> Exception:
        status, text = response.status_code, response.text
        said, server = self.quote(text), f"The server at {self.address}"
        if status in (401, 403):
            advice = self._key_advice()
            return UnavailableError(f"{server} rejected the API key ({status}). {advice}")
        if status == 402 or "insufficient_quota" in text:
            return UnavailableError(f"{server} says that the quota is used up: {said}.")
        if status == 413 or (status in (400, 422, 500) and _TOO_LONG.search(text)):
            return InputError(f"The prompt is too long for the model's context: {said}.")
        if status in (408, 409, 429) or status >= 500:
            wait = _seconds(response.headers.get("retry-after", ""))
            return _TransientError(f"it answered {status}: {said}", wait)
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
