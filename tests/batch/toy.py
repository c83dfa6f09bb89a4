"""A job with known answers. Run as a program, it is a batch that tests can kill."""

import os
import resource
import signal
import sys
import time
from pathlib import Path

import butfor
from butfor._batch import Job, run_many


def toy_job(before=lambda item: None, *, model="m1", chunk_size=1, seed=0, **settings):
    def explain(items):
        for item in items:
            before(item)
            if item < 0:
                raise butfor.InputError(f"{item} is negative.")
        return [butfor.Result("tabular", "none_found", n, score=n**0.5, seed=seed) for n in items]

    return Job("tabular", explain, settings, seed, lambda: {"model": model}, chunk_size)


def marking(folder, seconds=0.0):
    """Leaves a file that names the process for each input that it starts."""

    def mark(item):
        Path(folder, f"{item}-{os.getpid()}").touch()
        time.sleep(seconds)

    return mark


if __name__ == "__main__":
    out, workers, most_bytes = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    if most_bytes:  # The same short write and error as on a full disk.
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))
    run_many(toy_job(lambda item: time.sleep(0.005)), range(300), out=out, workers=workers)
