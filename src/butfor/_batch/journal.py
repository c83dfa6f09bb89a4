"""The results file of a run in progress: locked, appended to, and checked before it resumes."""

import os
import time
from array import array
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from io import FileIO
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from butfor._batch.job import Job, Numbered
from butfor._core.errors import ButforError, InputError
from butfor._core.paths import StrPath
from butfor._core.plain import plain, same
from butfor._core.results_file import to_record, whole_lines, with_fields
from butfor._core.seeds import fingerprint

_SECONDS_BETWEEN_SYNCS = 1.0
"""What a power cut can lose. A killed process loses nothing that it has written."""


@contextmanager
def open_journal(path: StrPath, job: Job) -> Iterator["Journal"]:
    """The file at `path`, new or resumed, which no other run can write meanwhile."""
    file = Path(path).resolve()
    if not file.parent.is_dir():
        raise InputError(f"Cannot write '{path}': there is no folder '{Path(path).parent}'.")
    if file.exists() and not file.is_file():
        raise InputError(f"Cannot keep results in '{path}': it is not a regular file.")
    lock = FileLock(file.with_name(f".{file.name}.lock"))
    try:
        lock.acquire(timeout=0)
        stream = file.open("ab", buffering=0)
    except Timeout:
        raise InputError(f"Another run is writing '{path}'. Wait for it to end.") from None
    except OSError as error:
        lock.release()
        raise InputError(f"Cannot write '{path}': {error.strerror}.") from error
    try:
        with stream:
            yield Journal(path, stream, job)
    finally:
        with suppress(OSError):
            Path(lock.lock_file).unlink()
        lock.release()


class Journal:
    """Each line also holds its input's position and hash; the first says what the run was."""

    def __init__(self, path: StrPath, stream: FileIO, job: Job) -> None:
        self._path, self._stream, self._job = path, stream, job
        self._run = plain(
            {
                "settings": {"explainer": job.kind, "seed": job.seed, **job.settings},
                "fingerprints": job.fingerprints(),
            }
        )
        self._hashes = array("Q")  # By position; 0 where the input is still to do.
        self._synced = time.monotonic()
        self._end = 0
        self._explained: int | None = None
        self.done = 0
        self.known_good: Numbered | None = None
        """An input that an earlier run explained without failing."""
        self._read()

    def _read(self) -> None:
        with Path(self._path).open("rb") as lines:
            for number, offset, line in whole_lines(lines):
                record = to_record(line, f"Line {number} of '{self._path}'")
                if not self.done:
                    self._check_same_run(record.get("run"))
                position, digest = record.get("position"), record.get("input_hash")
                if type(position) is not int or not isinstance(digest, str):
                    raise self._refusal(f"line {number} was not written by a batch run")
                self._hashes.extend([0] * (position + 1 - len(self._hashes)))
                self._hashes[position] = int(digest, 16)
                if record.get("status") != "failed":
                    self._explained = position
                self.done += 1
                self._end = offset + len(line.rstrip(b"\r\n"))

    def _check_same_run(self, earlier: Any) -> None:
        if not isinstance(earlier, dict):
            raise self._refusal("it holds saved results, not a batch run")
        if found := _difference(earlier.get("settings", {}), self._run["settings"]):
            raise self._refusal("it was made with {} {!r}, and this run has {!r}".format(*found))
        if found := _difference(earlier.get("fingerprints", {}), self._run["fingerprints"]):
            raise self._refusal(f"this run differs from it in its {found[0]}")

    def _refusal(self, cause: str) -> InputError:
        return InputError(f"Cannot resume '{self._path}': {cause}. Write to another file.")

    def _hash(self, item: Any) -> str:
        return format(int(fingerprint(self._job.original(item))[:16], 16) | 1, "x")

    def skip_done(self, inputs: Iterator[Numbered]) -> list[Numbered]:
        """Read past the inputs that the file answers, and return those that it missed among them.

        The file is only touched once all of them are known to match.
        """
        missed = []
        for recorded in self._hashes:
            if (numbered := next(inputs, None)) is None:
                raise self._refusal("it holds results for more inputs than this run has")
            position, item = numbered
            if not recorded:
                missed.append(numbered)
            elif recorded != int(self._hash(item), 16):
                raise self._refusal(f"input {position + 1:,} is not the one that it explains")
            elif position == self._explained:
                self.known_good = numbered
        self._stream.truncate(self._end)  # Drops a torn last line.
        if self.done:
            self._write(b"\n")
        return missed

    def append(self, finished: Iterable[tuple[Numbered, bytes]]) -> None:
        lines = []
        for (position, item), line in finished:
            fields = {"position": position, "input_hash": self._hash(item)}
            run = {} if self.done else {"run": self._run}
            lines.append(with_fields(line, **fields, **run))
            self.done += 1
        self._write(b"".join(lines))

    def _write(self, data: bytes) -> None:
        try:
            while data:
                data = data[self._stream.write(data) :]
            if time.monotonic() - self._synced > _SECONDS_BETWEEN_SYNCS:
                os.fsync(self._stream.fileno())
                self._synced = time.monotonic()
        except OSError as error:
            raise ButforError(
                f"Cannot write '{self._path}': {error.strerror}. "
                "The results so far are kept: make room, then repeat the run to resume."
            ) from error


def _difference(earlier: Any, now: Any, name: str = "") -> tuple[str, Any, Any] | None:
    """The first setting that differs, by its dotted name, with both values."""
    if not (isinstance(earlier, dict) and isinstance(now, dict)):
        return None if same(earlier, now) else (name, earlier, now)
    for key in {**now, **earlier}:
        if found := _difference(earlier.get(key), now.get(key), f"{name}.{key}".lstrip(".")):
            return found
    return None
