"""What `butfor view` makes of its files and options. No browser is needed."""

import socket
import sys
import time
from pathlib import Path

import pytest

import butfor
from butfor._core.results_file import to_line, with_fields
from butfor._runs.saved import open_saved
from butfor._web.viewing import OpenRun
from tests.samples import table_result
from tests.web.runs import customer

RELEASED = sorted((Path(__file__).parents[1] / "release" / "format_1").glob("*.jsonl"))


def test_a_skim_gives_the_summary_and_entries_of_a_full_reading(files):
    for run in open_saved([*RELEASED, *files[:7]]):
        full, skimmed = list(run.results), list(run.results.skim())
        assert run.survey(skimmed).overview == run.survey(full).overview
        assert [run.entry(r, 1) for r in skimmed] == [run.entry(r, 1) for r in full]


def test_an_unfinished_run_is_in_the_inputs_order_and_outlasts_its_file(tmp_path):
    path = tmp_path / "run.jsonl"
    lines = [with_fields(to_line(customer(n)), position=n, input_hash="a1") for n in (2, 0, 5, 1)]
    path.write_bytes(b"".join(lines)[:-30])
    (run,) = open_saved([path])
    table_result().save(path)
    assert [result.id for result in run.results] == [7000, 7002, 7005]


@pytest.mark.parametrize(
    "fault",
    [b'{"format": 1}\n', b"[\n", to_line(customer(0)).replace(b'{"id": "customer"}', b"5")],
)
def test_a_faulty_line_deep_in_a_run_is_named(tmp_path, fault):
    (tmp_path / "run.jsonl").write_bytes(to_line(customer(0)) * 250 + fault)
    run = OpenRun(*open_saved([tmp_path / "run.jsonl"]))
    with pytest.raises(butfor.InputError, match="Line 251 of"):
        while run.state()["covered"] < 251:
            time.sleep(0.01)


def test_an_audit_does_not_take_another_runs_results_for_its_own(files, tmp_path):
    book = files[0].with_name("book.audit.json")
    (tmp_path / book.name).write_bytes(book.read_bytes())
    results = butfor.load(book.with_name("book.results.jsonl"))
    results[::-1].save(tmp_path / "book.results.jsonl")
    (run,) = open_saved([tmp_path / book.name])
    assert (run.results[0].id, run.results[0].original) == (0, {})


def test_a_folder_gives_its_runs_and_like_names_keep_their_folders(tmp_path):
    for name in ("old/a.jsonl", "old/b.jsonl", "new/a.jsonl"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        table_result().save(tmp_path / name)
    names = [run.name for run in open_saved([tmp_path / "old", tmp_path / "new" / "a.jsonl"])]
    assert names == [str(tmp_path / "old/a.jsonl"), "b.jsonl", str(tmp_path / "new/a.jsonl")]


def test_what_cannot_be_shown_is_refused_before_the_server_starts(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("none").mkdir()
    Path("rows.csv").write_text("income\n1\n")
    Path("later.json").write_text('{"driving_format": 2}')
    table_result().save("run.jsonl")
    cli("view", "absent.jsonl").refused("Cannot read 'absent.jsonl'")
    cli("view", "none").refused("no .jsonl file")
    cli("view", "rows.csv").refused("Line 1 of 'rows.csv' is not a butfor result")
    cli("view", "later.json").refused("Upgrade butfor")
    Path("cvs.audit.json").write_text('{"swaps_format": 1}')
    cli("view", "cvs.audit.json").refused("an audit of swaps, which has a report of its own")
    cli("view", "run.jsonl", "--by", "Sex").refused("Did you mean 'sex'?")
    cli("view", "run.jsonl", "--out", "run.jsonl").refused(".html")
    cli("view", "run.jsonl", "--port", 70000).refused("--port")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        cli("view", "run.jsonl", "--port", taken.getsockname()[1]).refused("already in use")
    monkeypatch.setitem(sys.modules, "fastapi", None)
    cli("view", "run.jsonl").refused('pip install ".[web]"')
