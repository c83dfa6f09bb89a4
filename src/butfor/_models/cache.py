"""The sample cache: JSON values by key, in an SQLite file that many processes can share."""

import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from butfor._core.errors import InputError, UnavailableError
from butfor._core.paths import StrPath

_APPLICATION_ID = int.from_bytes(b"btfr")
_FORMAT = 1
_WAIT_SECONDS = 60
"""How long another process may hold the file: many workers queue for it on a network folder."""


class SampleCache:
    """Open for one run."""

    def __init__(self, path: StrPath) -> None:
        self._path = Path(path)
        with self._faults():
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._database = sqlite3.connect(self._path, timeout=_WAIT_SECONDS)
            try:
                self._prepare()
            except BaseException:
                self._database.close()
                raise

    def _prepare(self) -> None:
        # The default journal, unlike WAL, also works on the network folders of a cluster.
        with self._database as database:
            database.execute("BEGIN IMMEDIATE")
            (owner,) = database.execute("PRAGMA application_id").fetchone()
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if owner == _APPLICATION_ID and version > _FORMAT:
                raise UnavailableError(
                    f"The cache '{self._path}' has format {version}, and this butfor reads up to "
                    f"format {_FORMAT}. Upgrade butfor, or name another file."
                )
            if owner == _APPLICATION_ID:
                return
            if database.execute("SELECT 1 FROM sqlite_master").fetchone():
                raise UnavailableError(
                    f"'{self._path}' is another program's database. Name a new file as the cache."
                )
            database.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
            database.execute(f"PRAGMA user_version = {_FORMAT}")
            database.execute("CREATE TABLE samples (key TEXT PRIMARY KEY, value TEXT NOT NULL)")

    def read(self, keys: list[str]) -> dict[int, Any]:
        """The values of those keys that have one, by the position of the key."""
        query = "SELECT k.key, s.value FROM json_each(?) k CROSS JOIN samples s ON s.key = k.value"
        with self._faults():
            rows = self._database.execute(query, [json.dumps(keys)]).fetchall()
            return {position: json.loads(value) for position, value in rows}

    def write(self, values: Mapping[str, Any], *, replace: bool = False) -> None:
        """Store the values at once. Without `replace`, a value that is there already stays."""
        try:
            rows = [(key, json.dumps(value)) for key, value in values.items()]
        except (TypeError, ValueError) as error:
            raise InputError(
                f"An output cannot be cached: {error}. Return text or JSON data, or use no cache."
            ) from error
        with self._faults(), self._database as database:
            conflict = "REPLACE" if replace else "IGNORE"
            database.executemany(f"INSERT OR {conflict} INTO samples VALUES (?, ?)", rows)

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError, json.JSONDecodeError) as error:
            raise UnavailableError(
                f"Cannot use '{self._path}' as the sample cache: {error}. Name another file."
            ) from error
