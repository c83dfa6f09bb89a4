"""Resuming with each explainer, after its model has changed, failed, or been mended."""

import pickle
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import butfor
from tests.batch import models
from tests.batch.models import ASKED, STATE, decision, prompt, tabular

RELEASED = Path(__file__).with_name("released")
EACH_KIND = pytest.mark.parametrize("make", [tabular, prompt, decision])
FIRST_INPUT = {tabular: 31, prompt: "Be rude today", decision: "Income 31"}


@pytest.fixture(autouse=True)
def _usual_models(monkeypatch):
    monkeypatch.setattr("butfor._core.retries._WAITS", (0, 0, 0))
    models.reset()


@pytest.fixture
def out(tmp_path):
    return tmp_path / "run.jsonl"


def run(make, count=None, **more):
    explainer, inputs, options = make()
    return explainer.explain_many(inputs[:count], **options, **more)


def failing(when, error):
    def fault(item):
        if when(item):
            raise error

    return fault


@pytest.mark.parametrize("writer", ["released", "current"])
@pytest.mark.parametrize(
    ("make", "change", "words"),
    [
        (tabular, {"cutoff": 54.5}, "in its model"),
        (tabular, {"odd": 33}, r"input 3 no longer holds \(its row got 0, and now gets 1\)"),
        (prompt, {"cause": "today"}, r"input 1 .*\(its answer scored 0.00, and now scores 1.00\)"),
        (prompt, {"odd": "Be kind"}, r"input 2 .*\(the prompt scored 0.00, and now scores 1.00\)"),
        (prompt, {"cause": "absent"}, r"input 1 .*\(the prompt scored 1.00, and now scores 0.00\)"),
        (decision, {"cutoff": 51}, r"input 1 .*\(its answer got 'yes', and now gets 'no'\)"),
        (decision, {"odd": "Income 33"}, r"input 3 .*\(the input got 'no', and now gets 'yes'\)"),
    ],
)
def test_results_that_no_longer_hold_are_refused_and_kept(out, writer, make, change, words):
    if writer == "released":
        shutil.copy(RELEASED / f"{make.__name__}.jsonl", out)
    else:
        run(make, 3, out=out)
    before = out.read_bytes()
    STATE.update(change)
    with pytest.raises(butfor.InputError, match=words):
        run(make, out=out)
    assert out.read_bytes() == before
    models.reset()
    assert [result.status for result in run(make, out=out)][-1] == "found"
    assert out.read_bytes().startswith(before)


def test_a_lower_cut_off_is_noticed_though_the_answers_still_flip(out):
    run(decision, 3, out=out)
    STATE["cutoff"] = 49
    with pytest.raises(butfor.InputError, match="an edit that fell short now gets 'yes'"):
        run(decision, out=out)


@pytest.mark.parametrize("by_row", [False, True])
def test_a_rule_that_changed_unseen_is_noticed(out, by_row):
    most = [100]

    def checked():
        if by_row:
            return tabular(
                constraints=lambda row: butfor.Constraints(ranges={"income": (0, most[0])})
            )
        return tabular(constraints=butfor.Constraints(checks=[lambda rows: rows.income <= most[0]]))

    run(checked, 2, out=out)
    run(checked, 3, out=out)
    most[0] = 45
    with pytest.raises(butfor.InputError, match=r"in its rules.*breaks one"):
        run(checked, out=out)


@EACH_KIND
def test_a_released_run_resumes_and_saves_work(make, out):
    shutil.copy(RELEASED / f"{make.__name__}.jsonl", out)
    stored = butfor.load(out)
    assert run(make, out=out)[:3] == stored
    resumed = len(ASKED)
    run(make)
    assert resumed < (len(ASKED) - resumed) * (1.5 if make is tabular else 1)


@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="Its keys hold Python 3.11's code.")
@pytest.mark.parametrize("cause", ["rude", "reply"])
def test_a_released_cache_of_a_function_saves_work_and_decides_nothing(tmp_path, cause):
    explainer, prompts, options = prompt(cache=shutil.copy(RELEASED / "samples.db", tmp_path))
    STATE["cause"] = cause
    result = explainer.explain(prompts[2], **options)
    assert [change.before for change in result.counterfactuals[0].changes] == [cause]
    assert (result.usage.cached_samples > 0) == (cause == "rude")
    assert len(ASKED) == result.usage.samples - result.usage.cached_samples


@EACH_KIND
def test_a_bad_input_fails_alone_and_is_tried_again(make, out):
    unbroken = run(make)
    STATE["fault"] = failing(lambda item: item == FIRST_INPUT[make], ValueError("poison"))
    for _ in range(2):
        results = run(make, out=out)
        assert results[0].status == "failed" and "poison" in results[0].reason
        assert [r.status for r in results[1:]] == [r.status for r in unbroken[1:]]
    view = butfor.load(out, lazy=True)
    models.reset()
    assert run(make, out=out)[0] == unbroken[0] == run(make, out=out)[0] == view[0]
    assert len(out.read_bytes().splitlines()) == 4
    assert list(out.parent.iterdir()) == [out]


@EACH_KIND
@pytest.mark.parametrize("error", [ConnectionResetError, ValueError])
@pytest.mark.parametrize("call", [1, 2, 5])
def test_one_fault_at_any_moment_changes_nothing(make, error, call):
    unbroken = run(make)
    ASKED.clear()
    faults = [error]
    STATE["fault"] = failing(lambda item: len(ASKED) == call and faults and faults.pop(), error)
    assert run(make) == unbroken and not faults


@pytest.mark.parametrize(
    ("make", "is_poison", "answer"),
    [
        (prompt, lambda text: "Be" not in text, "Be _ today"),
        (decision, lambda text: int(text.split()[1]) > 80, "Income 50"),
    ],
)
@pytest.mark.parametrize("error", [TimeoutError("poison"), ValueError("poison")])
def test_a_bad_candidate_is_left_out_with_a_note(make, is_poison, answer, error):
    STATE["fault"] = failing(is_poison, error)
    (result,) = run(make, 1)
    assert result.counterfactuals[0].input == answer
    assert any("left out" in note and "poison" in note for note in result.notes)


@pytest.mark.parametrize(("make", "working"), [(prompt, 20), (decision, 2)])
def test_a_model_that_breaks_is_not_blamed_on_the_candidates(make, working):
    STATE["fault"] = failing(lambda item: len(ASKED) > working, RuntimeError("gone"))
    with pytest.raises(butfor.ModelError, match="gone"):
        run(make, 1)


@pytest.mark.parametrize("method", ["auto", "pce1"])
def test_a_slow_function_is_stopped_within_a_round(monkeypatch, method):
    monkeypatch.setattr("time.monotonic", lambda: len(ASKED))  # Each call takes a second.
    (result,) = run(prompt, 1, time_limit=12, method=method)
    assert result.ending == "time_limit" and len(ASKED) == result.usage.samples == 13


@EACH_KIND
def test_a_used_explainer_pickles(make):
    explainer, inputs, options = make()
    result = explainer.explain(inputs[0], **options)
    assert pickle.loads(pickle.dumps(explainer)).explain(inputs[0], **options) == result


@pytest.mark.parametrize("make", [tabular, prompt, decision])
def test_threads_that_share_an_explainer_get_the_same_answers(make):
    explainer, inputs, options = make()
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda item: explainer.explain(item, **options), inputs * 2))
    assert results == list(run(make)) * 2


@pytest.mark.parametrize("saves", [True, False])
def test_ctrl_c_says_how_to_resume(cli, out, saves):
    out.with_name("prompts.txt").write_text("Be rude\nSo rude\n")
    command = ["prompt", "--file", out.with_name("prompts.txt"), "--scorer", "regex:bad"]
    command += ["--model", "tests.batch.models:chatbot", *["--out", out] * saves]
    STATE["fault"] = failing(lambda text: text == "So rude", KeyboardInterrupt)
    stopped = cli(*command)
    assert stopped.status == 130
    words = f"saved in '{out}': 1 of 2. To resume, repeat the same command" if saves else "--out"
    assert words in stopped.err.splitlines()[-1]
    models.reset()
    assert cli(*command, "--key", "v1").status == (2 if saves else 0)
    assert cli(*command).status == 0
