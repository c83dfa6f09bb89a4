"""Running chunks on a Dask cluster. Importing this module needs the `cluster` extra."""

import os
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, suppress
from itertools import islice
from typing import Any

import cloudpickle
from distributed import Client, KilledWorker, WorkerPlugin, as_completed

from butfor._batch import workers
from butfor._batch.job import Job, Numbered, Outcomes
from butfor._core.errors import ButforError, InputError, first_line

_SECONDS_TO_CONNECT = 10
_SECONDS_FOR_A_WORKER = 60
"""Long enough for a cluster that starts its workers on demand."""

_CHUNKS_A_WORKER = 3
"""Queued ahead, so that no worker waits for the network."""


class _Delivery(WorkerPlugin):  # type: ignore[misc]
    """Gives the job to every worker once, also to one that joins or restarts later."""

    def __init__(self, key: str, packed: bytes) -> None:
        self.key, self.packed = key, packed

    def setup(self, worker: Any) -> None:
        workers.receive(self.key, self.packed)

    def teardown(self, worker: Any) -> None:
        workers.forget(self.key)


def on_cluster(job: Job, chunks: Iterator[list[Numbered]], cluster: Any) -> Iterator[Outcomes]:
    """Each chunk's outcomes, as it finishes. Dask reruns the chunks of a worker that dies."""
    key = f"butfor-{os.urandom(8).hex()}"
    with ExitStack() as stack:
        client = _connect(cluster, stack)
        client.register_plugin(_Delivery(key, workers.pack(job)), name=key)
        stack.callback(_withdraw, client, key)
        running = as_completed(loop=client.loop)
        stack.callback(running.clear)
        while True:
            room = _CHUNKS_A_WORKER * max(1, len(client.nthreads())) - running.count()
            for chunk in islice(chunks, max(0, room)):
                # Dask would search a bare list for tasks, so the chunk travels as bytes.
                running.add(client.submit(_work, key, cloudpickle.dumps(chunk), pure=False))
            if running.is_empty():
                return
            try:
                yield next(running).result()
            except (KilledWorker, OSError, CancelledError) as error:
                raise ButforError(f"The cluster failed: {first_line(error)}") from error


def _work(key: str, chunk: bytes) -> Outcomes:
    return workers.work(key, cloudpickle.loads(chunk))


def _connect(cluster: Any, stack: ExitStack) -> Any:
    if isinstance(cluster, Client):
        client = cluster
    else:
        try:
            client = Client(cluster, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
        except (OSError, ValueError, TypeError) as error:
            raise InputError(f"No Dask scheduler answers at {cluster!r}.") from error
        stack.enter_context(client)
    try:
        client.wait_for_workers(1, timeout=_SECONDS_FOR_A_WORKER)
    except TimeoutError as error:
        raise InputError(
            "The Dask cluster has no workers. Start one with `dask worker`."
        ) from error
    return client


def _withdraw(client: Any, key: str) -> None:
    with suppress(Exception):  # The scheduler may be gone, and that error is already on its way.
        client.unregister_worker_plugin(key)
