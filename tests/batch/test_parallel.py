import os
import socket
import subprocess
import sys
import threading
from dataclasses import replace
from pathlib import Path

import cloudpickle
import pytest

import butfor
from butfor._batch import cluster as cluster_module
from butfor._batch import run_many
from tests.batch import toy
from tests.batch.toy import marking, toy_job

cloudpickle.register_pickle_by_value(toy)

INPUTS = [*range(40), -1]
ALONE = run_many(toy_job(), INPUTS)


def processes(folder):
    return {int(path.name.rsplit("-", 1)[1]) for path in folder.iterdir()}


def counting_loads(folder):
    class Model:
        def __setstate__(self, state):
            with Path(folder, f"load-{os.getpid()}").open("a") as log:
                log.write("x")

        def __getstate__(self):
            return True

        def __call__(self, item):
            marking(folder, 0.05)(item)

    return Model()


def free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"tcp://127.0.0.1:{probe.getsockname()[1]}"


@pytest.fixture(scope="module")
def cluster():
    """A scheduler and two workers, each a process of its own."""
    from distributed import Client

    address = free_address()
    dask = [sys.executable, "-m", "dask"]
    quiet = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = [*dask, "worker", address, "--host", "127.0.0.1", "--no-nanny", *quiet]
    commands = [[*dask, "scheduler", "--host", address, *quiet], worker, worker]
    started = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for command in commands]
    try:
        with Client(address, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            yield client, started[1:]
    finally:
        for process in started:
            process.kill()
            process.wait()


def test_workers_give_the_same_answers_and_load_the_model_once(tmp_path):
    assert run_many(toy_job(counting_loads(tmp_path)), INPUTS, workers=2) == ALONE
    assert os.getpid() not in processes(tmp_path)
    assert {log.read_text() for log in tmp_path.glob("load-*")} == {"x"}


def test_a_caller_that_works_starts_one_process_fewer(tmp_path):
    job = replace(toy_job(marking(tmp_path)), caller_works=True)
    assert run_many(job, iter(INPUTS), workers=2) == ALONE
    assert len(list(tmp_path.iterdir())) == len(INPUTS)
    assert len(processes(tmp_path)) == 2
    assert os.getpid() in processes(tmp_path)


def test_an_error_in_reading_the_inputs_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        run_many(toy_job(), (9 // n for n in (3, 2, 1, 0)), workers=2)


def test_a_worker_whose_parent_died_while_it_started_leaves():
    program = "import time, butfor._batch.processes as p; p._start(b'', -1); time.sleep(60)"
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=30)
    assert (run.returncode, run.stderr) == (1, b"")


def test_a_worker_that_dies_is_a_clear_error():
    with pytest.raises(butfor.ButforError, match="A worker died"):
        run_many(toy_job(lambda item: os._exit(1)), INPUTS, workers=2)


def test_a_model_that_cannot_travel_is_a_clear_error():
    lock = threading.Lock()
    with pytest.raises(butfor.InputError, match="cannot be sent to workers"):
        run_many(toy_job(lambda item: lock), INPUTS, workers=2)


def test_a_cluster_gives_the_same_answers_and_loads_the_model_once(cluster, tmp_path):
    client, workers = cluster
    assert run_many(toy_job(counting_loads(tmp_path)), INPUTS, cluster=client) == ALONE
    assert processes(tmp_path) == {worker.pid for worker in workers}
    assert {log.read_text() for log in tmp_path.glob("load-*")} == {"x"}


def test_a_cluster_survives_a_killed_worker(cluster, tmp_path):
    client, (victim, _) = cluster

    def kill_part_way(progress):
        if progress.done == 10:
            victim.kill()

    job, out = toy_job(marking(tmp_path, 0.05)), tmp_path / "run.jsonl"
    with butfor.on_progress(kill_part_way):
        assert run_many(job, INPUTS, cluster=client.scheduler.address, out=out) == ALONE
    assert victim.poll() is not None
    assert len(out.read_bytes().splitlines()) == len(INPUTS)


def test_an_absent_scheduler_is_a_clear_error(monkeypatch):
    monkeypatch.setattr(cluster_module, "_SECONDS_TO_CONNECT", 0.5)
    with pytest.raises(butfor.InputError, match="No Dask scheduler answers"):
        run_many(toy_job(), INPUTS, cluster=free_address())
