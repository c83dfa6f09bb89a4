"""A connection to an OpenAI-compatible server: its key, its retries and its errors."""

import json
import os
import re
import threading
import time
from collections.abc import Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Annotated, Any
from urllib.parse import urlsplit

from annotated_types import Ge

from butfor._core.errors import (
    InputError,
    ModelError,
    UnavailableError,
    require,
)
from butfor._core.validation import (
    NonNegativeInt,
    validate,
)

_OPENAI = "https://api.openai.com/v1"
_LONGEST_WAIT = 60.0
_TOO_LONG = re.compile(
    r"context[ _](length|size|window)|exceed_context|too many tokens|maximum.{0,30}length"
    r"|max_model_len|(prompt|input|message).{0,20}too long|prompt has \d+ tokens",
    re.IGNORECASE,
)


class RejectedError(ModelError):
    """The server found a request invalid. `detail` is what it said."""

    def __init__(self, message: str, detail: str = "") -> None:
        super().__init__(message)
        self.detail = detail


class Server:
    """Safe to share between threads. A pickled copy holds no key: it reads its own environment."""

    def __init__(
        self,
        base_url: str | None = None,
        api_key: str | None = None,
        *,
        retries: int = 5,
        timeout: float = 120,
    ) -> None:
        validate("retries", retries, NonNegativeInt)
        validate("timeout", timeout, Annotated[float, Ge(0.001)] | None)
        self._base_url = base_url or os.environ.get("OPENAI_BASE_URL") or _OPENAI
        self.address = _without_secrets(self._base_url)
        self._api_key, self._key_left_behind = api_key, False
        self._retries, self._timeout = retries, timeout
        self._limit_name = "max_tokens"
        self._client: Any = None
        self._lock = threading.Lock()

    def __getstate__(self) -> dict[str, Any]:
        dropped = {"_api_key": None, "_client": None, "_lock": None}
        return {**vars(self), **dropped, "_key_left_behind": self._api_key is not None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())

    def post(self, body: Mapping[str, Any]) -> dict[str, Any]:
        """The reply to a chat request, or to a completions request if `body` has no "messages".

        Give the output limit as "max_tokens": it is renamed for a model that asks for that.
        """
        name = self._limit_name
        renamed = {name if key == "max_tokens" else key: value for key, value in body.items()}
        try:
            return self._post_with_retries(renamed)
        except RejectedError as error:
            if "max_tokens" not in renamed or "max_completion_tokens" not in error.detail:
                raise
        self._limit_name = "max_completion_tokens"
        return self.post(body)

    def _post_with_retries(self, body: dict[str, Any]) -> dict[str, Any]:
        openai = require("openai", "openai")
        path = "/chat/completions" if "messages" in body else "/completions"
        client = self._connect()
        for attempt in range(self._retries + 1):
            wait = min(0.25 * 2**attempt, _LONGEST_WAIT)
            try:
                return self._parse(client.post(path, body=body, cast_to=bytes))
            except openai.APIStatusError as error:
                response = error.response
                fault = self._fault(response.status_code, response.text, body)
                last = f"it answered {response.status_code}: {self._message(response.text)}"
                wait = _retry_after(response.headers) or wait
            except openai.APITimeoutError:
                fault, last = None, f"it did not answer within {self._timeout:g} seconds"
            except openai.APIConnectionError:
                fault, last = None, "the connection failed. Check that it is running"
            # Raised out here, so that no traceback holds the client's error: it may quote the key.
            if fault:
                raise fault
            if attempt == self._retries or wait > _LONGEST_WAIT:
                break
            time.sleep(wait)
        raise UnavailableError(
            f"Gave up on the server at {self.address} at try {attempt + 1}: {last}."
        )

    def _key(self) -> str:
        return (self._api_key or os.environ.get("OPENAI_API_KEY") or "").strip()

    def _connect(self) -> Any:
        key = self._key()
        if not key and self.address == _OPENAI:
            raise UnavailableError(f"There is no API key for {_OPENAI}. {self._key_advice()}")
        if not (key.isascii() and key.isprintable()):
            raise UnavailableError(f"The API key holds a stray character. {self._key_advice()}")
        with self._lock:
            # The client's own retries would also repeat a request that failed for lack of quota.
            self._client = self._client or require("openai", "openai").OpenAI(
                base_url=self._base_url, api_key=key or "none", max_retries=0, timeout=self._timeout
            )
        return self._client

    def _key_advice(self) -> str:
        if self._key_left_behind:
            return "api_key= is never sent to workers: set OPENAI_API_KEY where they run."
        return "Check api_key=." if self._api_key else "Set OPENAI_API_KEY."

    def _fault(self, status: int, text: str, body: Mapping[str, Any]) -> Exception | None:
        """The error that a status stands for, or None where trying again can help."""
        said, server = self._message(text), f"The server at {self.address}"
        if status in (401, 403):
            return UnavailableError(
                f"{server} refused the API key ({status}). {self._key_advice()}"
            )
        if status == 402 or "insufficient_quota" in text:
            return UnavailableError(f"{server} says that the quota is used up: {said}.")
        if status == 413 or (status in (400, 422, 500) and _TOO_LONG.search(text)):
            return InputError(f"The prompt is too long for the model's context: {said}.")
        if status in (408, 409, 429) or status >= 500:
            return None
        if status in (404, 405):
            return UnavailableError(
                f"{server} has no model {body.get('model')!r} or no such endpoint: {said}. "
                "Check the name, and that the address ends in /v1."
            )
        return RejectedError(
            f"{server} rejected the request ({status}): {said}.", self._redact(text)
        )

    def _parse(self, content: bytes) -> dict[str, Any]:
        try:
            reply = json.loads(content)
        except ValueError:
            reply = None
        choices = reply.get("choices") if isinstance(reply, dict) else None
        if not (isinstance(choices, list) and choices and all(type(c) is dict for c in choices)):
            said = self._message(content.decode(errors="replace"))
            raise ModelError(f"The server at {self.address} sent a reply without choices: {said}.")
        return dict(reply)

    def _message(self, text: str) -> str:
        """The server's own words, from any of the shapes in which servers wrap them."""
        try:
            said = json.loads(text)
        except ValueError:
            said = text
        for key in ("error", "detail", "message"):
            if isinstance(said, dict) and key in said:
                said = said[key]
        return " ".join(self._redact(str(said)).split())[:300].rstrip(".") or "no reason given"

    def _redact(self, text: str) -> str:
        # A key as short as "x" is a placeholder, and replacing it would garble the message.
        return text.replace(self._key(), "[key]") if len(self._key()) > 5 else text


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


def _retry_after(headers: Mapping[str, str]) -> float | None:
    """The wait that the server asks for, given as seconds or as a date."""
    text = headers.get("retry-after", "")
    if re.fullmatch(r"\d+(\.\d+)?", text):
        return float(text)
    try:
        return max(0.0, (parsedate_to_datetime(text) - datetime.now(UTC)).total_seconds())
    except (ValueError, TypeError):
        return None
