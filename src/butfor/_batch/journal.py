"""The results file of a run in progress: locked, appended to, and checked before it resumes."""

import json
import os
import shutil
import time
from array import array
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from io import FileIO
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from butfor._batch.job import Job, Numbered
from butfor._core.errors import ButforError, InputError
from butfor._core.paths import StrPath, replacing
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
        stream = _appending(file)
    except Timeout:
        raise InputError(f"Another run is writing '{path}'. Wait for it to end.") from None
    except OSError as error:
        lock.release()
        raise InputError(f"Cannot write '{path}': {error.strerror}.") from error
    try:
        with stream, closing(Journal(path, stream, job)) as journal:
            yield journal
    finally:
        with suppress(OSError):
            Path(lock.lock_file).unlink()
        lock.release()


def _appending(path: StrPath) -> FileIO:
    return Path(path).open("ab", buffering=0)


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
        self._ids = array("Q")  # Their hashes, by position; 0 where a result has no id.
        self._synced = time.monotonic()
        self._end = 0
        self._explained: int | None = None
        self._failed: set[int] = set()
        """The offsets of the lines of failed inputs, which are to be tried again."""
        self.done = 0
        self.known_good: Numbered | None = None
        """An input that an earlier run explained without failing."""
        self._read()

    def _read(self) -> None:
        with Path(self._path).open("rb") as lines:
            for number, offset, line in whole_lines(lines):
                record = to_record(line, f"Line {number} of '{self._path}'")
                if not self._end:
                    self._check_same_run(record.get("run"))
                position, digest = record.get("position"), record.get("input_hash")
                if type(position) is not int or not isinstance(digest, str):
                    raise self._refusal(f"line {number} was not written by a batch run")
                self._hashes.extend([0] * (position + 1 - len(self._hashes)))
                self._ids.extend([0] * (position + 1 - len(self._ids)))
                self._ids[position] = _id_hash(record.get("id"))
                if record.get("status") == "failed":
                    self._failed.add(offset)
                else:
                    self._hashes[position], self._explained = int(digest, 16), position
                    self.done += 1
                self._end = offset + len(line.rstrip(b"\r\n"))

    def _check_same_run(self, earlier: Any) -> None:
        if not isinstance(earlier, dict):
            raise self._refusal("it holds saved results, not a batch run")
        if found := _difference(earlier.get("settings", {}), self._run["settings"]):
            raise self._refusal("it was made with {} {!r}, and this run has {!r}".format(*found))
        # A released run also holds a hash of a model function's code, which is no longer compared.
        for name, digest in self._run["fingerprints"].items():
            if earlier.get("fingerprints", {}).get(name, digest) != digest:
                raise self._refusal(f"this run differs from it in its {name}")

    def outdated(self, position: int, change: str) -> InputError:
        """The refusal for a result that no longer holds. `change` comes from `Job.recheck`."""
        what, _, how = change.partition(": ")
        return self._refusal(
            f"this run differs from it in its {what}, so the result for input {position + 1:,} "
            f"no longer holds ({how})"
        )

    def _refusal(self, cause: str) -> InputError:
        return InputError(f"Cannot resume '{self._path}': {cause}. Write to another file.")

    def _hash(self, item: Any) -> str:
        return format(int(fingerprint(self._job.original(item))[:16], 16) | 1, "x")

    def skip_done(self, inputs: Iterator[Numbered]) -> list[Numbered]:
        """Read past the inputs that the file answers, and return the others among them.

        Those include the failed ones, which may have been mended since.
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
            elif self._ids[position] not in (0, _id_hash(name := self._job.identify(item))):
                raise self._refusal(f"input {position + 1:,} had another id than {name!r}")
            elif position == self._explained:
                self.known_good = numbered
        return missed

    def _kept_lines(self) -> Iterator[bytes]:
        with Path(self._path).open("rb") as lines:
            yield from (line for _, at, line in whole_lines(lines) if at not in self._failed)

    def stored(self) -> Iterator[Numbered]:
        """The line of each input that is done."""
        for line in self._kept_lines():
            yield json.loads(line)["position"], line

    def resume(self) -> None:
        """Drop the failures and a torn last line. Until now the file was left as it was."""
        if not self._failed:
            self._stream.truncate(self._end)
            self._write(b"\n" if self.done else b"")
            return
        self._stream.close()
        with replacing(self._path) as draft:
            for number, line in enumerate(self._kept_lines()):
                whole = line.rstrip() + b"\n"
                lacks_run = not number and "run" not in json.loads(line)
                draft.write(with_fields(whole, run=self._run) if lacks_run else whole)
            draft.flush()
            os.fsync(draft.fileno())
            shutil.copymode(self._path, draft.name)
        self._stream = _appending(self._path)

    def close(self) -> None:
        self._stream.close()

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


def _id_hash(identifier: Any) -> int:
    return 0 if identifier is None else int(fingerprint(identifier)[:16], 16) | 1


def _difference(earlier: Any, now: Any, name: str = "") -> tuple[str, Any, Any] | None:
    """The first setting that differs, by its dotted name, with both values."""
    if not (isinstance(earlier, dict) and isinstance(now, dict)):
        return None if same(earlier, now) else (name, earlier, now)
    for key in {**now, **earlier}:
        if found := _difference(earlier.get(key), now.get(key), f"{name}.{key}".lstrip(".")):
            return found
    return None
