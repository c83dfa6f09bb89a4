import random
import signal
import subprocess
import sys
import time

import pytest

import butfor
from butfor._batch import object_fingerprint, run_many
from butfor._core.errors import UnavailableError
from tests.batch import toy
from tests.batch.toy import toy_job

UNBROKEN = run_many(toy_job(), range(300))


@pytest.fixture
def out(tmp_path):
    return tmp_path / "run.jsonl"


def start(out, workers=1, most_bytes=0):
    command = [sys.executable, toy.__file__, str(out), str(workers), str(most_bytes)]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True)


def wait_for_growth(out, process):
    size = out.stat().st_size if out.exists() else 0
    while process.poll() is None and (not out.exists() or out.stat().st_size <= size):
        time.sleep(0.002)


def check_resumes_exactly(out):
    kept, asked = {result.original for result in butfor.load(out)}, []
    assert 0 < len(kept) < 300
    assert run_many(toy_job(asked.append), range(300), out=out) == UNBROKEN
    assert sorted([*kept, *asked]) == list(range(300))
    assert len(out.read_bytes().splitlines()) == 300


@pytest.mark.parametrize(("workers", "kills"), [(1, 6), (2, 1)])
@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_run_resumes_with_each_input_once(out, how, workers, kills):
    moments = random.Random(0)
    for _ in range(kills):
        with start(out, workers) as process:
            wait_for_growth(out, process)
            time.sleep(moments.uniform(0, 0.03))
            process.send_signal(how)
    check_resumes_exactly(out)


def test_a_full_disk_stops_the_run_and_keeps_its_results(out):
    _, error = start(out, most_bytes=5000).communicate()
    assert "The results so far are kept" in error
    check_resumes_exactly(out)


@pytest.mark.parametrize("cut", [1, 2, 100])
def test_a_torn_last_line_is_mended(out, cut):
    run_many(toy_job(), range(5), out=out)
    out.write_bytes(out.read_bytes()[:-cut])
    check_resumes_exactly(out)


def test_a_torn_first_line_starts_again(out):
    out.write_bytes(b'{"form')
    assert run_many(toy_job(), range(3), out=out) == UNBROKEN[:3]


def test_results_that_finished_out_of_order_come_back_in_order(out):
    run_many(toy_job(), range(5), out=out)
    lines = out.read_bytes().splitlines(keepends=True)
    out.write_bytes(lines[0] + lines[4] + lines[2])
    check_resumes_exactly(out)


@pytest.mark.parametrize(
    ("job", "inputs", "words"),
    [
        (toy_job(rules={"fixed": ["sex"]}), range(9), r"rules.fixed \['age'\].*\['sex'\]"),
        (toy_job(rules={"fixed": ["age"]}, seed=1), range(9), "seed 0, and this run has 1"),
        (toy_job(rules={"fixed": ["age"]}, model="m2"), range(9), "in its model"),
        (toy_job(rules={"fixed": ["age"]}), [0, 7, 2], "input 2 is not"),
        (toy_job(rules={"fixed": ["age"]}), [0], "more inputs"),
    ],
)
def test_another_run_is_refused_with_the_difference_named(out, job, inputs, words):
    run_many(toy_job(rules={"fixed": ["age"]}), range(3), out=out)
    before = out.read_bytes()
    with pytest.raises(butfor.InputError, match=words):
        run_many(job, inputs, out=out)
    assert out.read_bytes() == before


@pytest.mark.parametrize("content", ["age,job\n41,nurse\n", "no line end", '{"format": 1}\n'])
def test_a_file_that_is_not_a_run_is_left_alone(out, content):
    out.write_text(content)
    with pytest.raises(butfor.InputError, match=r"run\.jsonl"):
        run_many(toy_job(), range(3), out=out)
    assert out.read_text() == content


def test_a_second_writer_is_refused(out):
    def write_too(item):
        with pytest.raises(butfor.InputError, match="Another run is writing"):
            run_many(toy_job(), range(3), out=out)

    assert len(run_many(toy_job(write_too), range(3), out=out)) == 3
    assert list(out.parent.iterdir()) == [out]


def test_inputs_are_streamed_and_progress_is_reported(out):
    def inputs():
        for number in range(5):
            assert len(butfor.load(out)) == number
            yield number

    seen = []
    with butfor.on_progress(seen.append):
        run_many(toy_job(), inputs(), out=out, total=5)
    assert [progress.done for progress in seen] == [0, 1, 2, 3, 4, 5, 5]
    assert seen[-1] == butfor.Progress("Explaining", 5, 5, finished=True)


@pytest.mark.parametrize("chunk_size", [1, 8])
def test_a_bad_input_fails_alone(chunk_size):
    def choke_on_some(item):
        if 4 <= item <= 9:
            raise butfor.ModelError("The model returned NaN.")

    results = run_many(toy_job(choke_on_some, chunk_size=chunk_size), [-1, *range(1, 12)])
    assert [n for n, r in enumerate(results) if r.status == "failed"] == [0, 4, 5, 6, 7, 8, 9]
    assert (results[0].original, results[0].reason) == (-1, "-1 is negative.")


@pytest.mark.parametrize("error", [butfor.ModelError, UnavailableError])
@pytest.mark.parametrize("working", [5, 299])
def test_a_model_that_breaks_stops_the_run_and_fails_no_input(out, error, working):
    calls = []

    def break_down(item):
        calls.append(item)
        if len(calls) > working:
            raise error("The server is gone.")

    with pytest.raises(butfor.ModelError, match="gone"):
        run_many(toy_job(break_down), range(300), out=out)
    check_resumes_exactly(out)


@pytest.mark.parametrize("error", [butfor.InputError, butfor.ModelError])
def test_a_fault_in_every_input_stops_the_run_early(error):
    calls = []

    def refuse(item):
        calls.append(item)
        raise error("Column 'age' is missing.")

    with pytest.raises(error, match="age"):
        run_many(toy_job(refuse), range(10_000))
    assert len(calls) < 100


def test_a_function_is_known_by_its_code_and_constants_but_not_its_state():
    def make(word):
        calls = 0

        def generate(prompt):
            nonlocal calls
            calls += 1
            return word

        return generate

    used = make("a")
    used("Hi")
    assert (
        object_fingerprint(used) == object_fingerprint(make("a")) != object_fingerprint(make("b"))
    )
    assert object_fingerprint(lambda x: x + 1) != object_fingerprint(lambda x: x - 1)


def test_an_object_is_known_by_the_texts_that_it_holds():
    class Bot:
        def __init__(self, model):
            self.model, self.calls, self.last = model, 0, ""

        def __call__(self, prompt):
            self.calls, self.last = self.calls + 1, prompt

    used = Bot("small")
    used("Hi")
    assert object_fingerprint(used) == object_fingerprint(Bot("small"))
    assert object_fingerprint(used) != object_fingerprint(Bot("large"))
