import json
from pathlib import Path

import pytest

import butfor
from butfor._core.plain import encode
from tests.release.surface import DOCS, PAGES, RELEASED, surface

FORMAT_1 = Path(__file__).with_name("format_1")


def released():
    return set(RELEASED.read_text(encoding="utf-8").splitlines())


def test_every_released_name_argument_and_flag_still_stands():
    assert sorted(released() - surface()) == []


def test_new_names_and_flags_are_recorded():
    assert sorted(surface() - released()) == [], "If these are meant to stay, run `make surface`."


@pytest.mark.parametrize("page", PAGES)
def test_the_reference_pages_are_current(page):
    assert (DOCS / page).read_text(encoding="utf-8") == PAGES[page](), "Run `make surface`."


def holds(loaded, saved):
    """Whether all that was saved is still there. A later release may add fields."""
    if isinstance(saved, dict):
        return all(key in loaded and holds(loaded[key], value) for key, value in saved.items())
    if isinstance(saved, list):
        return len(loaded) == len(saved) and all(map(holds, loaded, saved))
    return loaded == saved


@pytest.mark.parametrize("kind", ["tabular", "prompt", "decision"])
def test_results_of_format_1_open_whole(kind):
    path = FORMAT_1 / f"{kind}.jsonl"
    results = butfor.load(path)
    assert (results[0].kind, results[0].status) == (kind, "found")
    for result, line in zip(results, path.read_bytes().splitlines(), strict=True):
        bookkeeping = ("format", "position", "input_hash", "run")
        saved = {key: value for key, value in json.loads(line).items() if key not in bookkeeping}
        assert holds(encode(result), saved)
    assert results.to_html().count("</article>") == len(results)


def test_a_file_whose_lines_end_in_returns_is_not_taken_for_a_torn_one(tmp_path):
    line = (FORMAT_1 / "tabular.jsonl").read_bytes().splitlines()[0]
    (tmp_path / "run.jsonl").write_bytes(2 * (line + b"\r"))
    with pytest.raises(butfor.InputError, match="lines end in CR"):
        butfor.load(tmp_path / "run.jsonl")
