"""What a worker does, here or on a cluster: it gets the job once, and then explains chunks."""

import threading

import cloudpickle

from butfor._batch.job import Job, Numbered, Outcomes, explain_chunk
from butfor._core.errors import InputError, ModelError, first_line

_received: dict[str, Job | bytes] = {}
# A Dask worker has several threads, and a model is rarely safe to share between them.
_one_at_a_time = threading.Lock()


def pack(job: Job) -> bytes:
    try:
        return bytes(cloudpickle.dumps(job))
    except Exception as error:
        raise InputError(
            f"The model cannot be sent to workers ({first_line(error)}). Use one worker, or "
            "open connections and files inside the model's function."
        ) from error


def receive(key: str, packed: bytes) -> None:
    _received[key] = packed


def forget(key: str) -> None:
    _received.pop(key, None)


def work(key: str, chunk: list[Numbered]) -> Outcomes:
    """Explain a chunk in a worker, which unpacks the job on first use."""
    with _one_at_a_time:
        job = _received[key]
        if isinstance(job, bytes):
            try:
                job = _received[key] = cloudpickle.loads(job)
            except Exception as error:
                raise ModelError(f"A worker cannot load the model: {first_line(error)}") from error
        return explain_chunk(job, chunk)
