"""Where a server is and who asks it: the maker's client, with its address, key and headers."""

import os
import re
import threading
from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlsplit

from butfor._core.errors import InputError, UnavailableError, require
from butfor._core.validation import validate

_SHORTEST_KEY = 6
"""A shorter key is a placeholder such as "x", and redacting it would garble a message."""
_CREDENTIAL = re.compile(r"key|token|secret|sig|pass|auth|code|cookie|jwt", re.IGNORECASE)
"""The names in a query or among headers whose values say who asks, and not which model answers."""
_CONNECTING = threading.Lock()


class Maker(NamedTuple):
    name: str
    """Also that of its client's class; in lower case that of its package and of our extra."""
    address: str
    added_path: str
    """What its client's requests begin with, so that an address must not end in it."""


OPENAI = Maker("OpenAI", "https://api.openai.com/v1", "")
ANTHROPIC = Maker("Anthropic", "https://api.anthropic.com", "/v1")


class Connection:
    """A pickled copy holds no credential: it reads the key from its own environment."""

    def __init__(
        self,
        maker: Maker,
        base_url: str | None,
        api_key: str | None,
        headers: Mapping[str, str] | None,
        client: Any,
    ) -> None:
        self.maker, self._key_variable = maker, f"{maker.name.upper()}_API_KEY"
        if client is not None:
            base_url = _address_of(client, maker, base_url or api_key)
        url = base_url or os.environ.get(f"{maker.name.upper()}_BASE_URL") or maker.address
        self.address = _without_secrets(url).removesuffix(maker.added_path)
        self._base_url = url.partition("?")[0].rstrip("/").removesuffix(maker.added_path)
        self._query = dict(parse_qsl(urlsplit(url).query))
        try:
            self._headers = dict(validate("headers", headers or {}, Mapping[str, str]))
        except InputError:  # Its message would show them.
            raise InputError("headers must be a dictionary of texts.") from None
        if not all(text.isascii() and text.isprintable() for text in self._headers.values()):
            raise InputError("A header holds a stray character, such as a line break.")
        self.routing = _public(self._query | self._headers)
        """What the query and the headers say of the model, such as a deployment or a version."""
        self._api_key, self._was_given_key = api_key, bool(api_key)
        self._users_client, self._left_behind = client, ""
        self._client: Any = None

    def __getstate__(self) -> dict[str, Any]:
        headers, lost = _public(self._headers), self._left_behind
        lost = "A header with a credential" if headers != self._headers else lost
        lost = "client=" if self._users_client else lost
        secrets = dict.fromkeys(("_api_key", "_users_client", "_client"))
        return {**vars(self), **secrets, "_headers": headers, "_left_behind": lost}

    def library(self) -> Any:
        return require(self.maker.name.lower(), self.maker.name.lower())

    def client(self, timeout: float | None) -> Any:
        """The maker's client, which makes no retries. The user's own is copied, not changed."""
        self._check_credentials()
        options = {"max_retries": 0, "timeout": timeout, "default_headers": self._headers}
        with _CONNECTING:
            if self._client is None and self._users_client is not None:
                self._client = self._users_client.with_options(**options)
            self._client = self._client or getattr(self.library(), self.maker.name)(
                base_url=self._base_url,
                default_query=self._query,
                api_key=self._key() or "none",
                **options,
            )
        return self._client

    def _check_credentials(self) -> None:
        if self._left_behind:
            raise UnavailableError(
                f"{self._left_behind} is never sent to workers. Use one process, or set "
                f"{self._key_variable} where they run."
            )
        key, has_other = self._key(), self._users_client or self._secret_headers()
        if not (key or has_other) and self.address == self.maker.address:
            raise UnavailableError(f"There is no API key for {self.address}. {self.key_advice()}")
        if not (key.isascii() and key.isprintable()):
            raise UnavailableError(f"The API key holds a stray character. {self.key_advice()}")

    def _key(self) -> str:
        if self._users_client is not None:
            return str(getattr(self._users_client, "api_key", None) or "").strip()
        return (self._api_key or os.environ.get(self._key_variable) or "").strip()

    def _secret_headers(self) -> list[str]:
        return [value for name, value in self._headers.items() if _CREDENTIAL.search(name)]

    def key_advice(self) -> str:
        if self._users_client is not None or self._secret_headers():
            return "Check the client's key." if self._users_client else "Check headers=."
        if self._was_given_key and not self._api_key:
            return f"api_key= is never sent to workers: set {self._key_variable} where they run."
        return "Check api_key=." if self._api_key else f"Set {self._key_variable}."

    def redacted(self, text: str) -> str:
        token = str(getattr(self._users_client, "auth_token", None) or "")
        for secret in (self._key(), token, *(v.split(" ")[-1] for v in self._secret_headers())):
            text = text.replace(secret, "[key]") if len(secret) >= _SHORTEST_KEY else text
        return text


def _public(pairs: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in pairs.items() if not _CREDENTIAL.search(name)}


def _address_of(client: Any, maker: Maker, also_given: object) -> str:
    package = maker.name.lower()
    packages = {kind.__module__.partition(".")[0] for kind in type(client).__mro__}
    if package not in packages or not hasattr(client, "with_options"):
        raise InputError(
            f"client must be one of the {package} package's, such as {package}.{maker.name}(), "
            f"not a {type(client).__name__}."
        )
    if also_given:
        raise InputError("A client has its own address and key. Omit base_url and api_key.")
    return str(client.base_url)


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
