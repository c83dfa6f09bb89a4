import dataclasses
import datetime as dt
import json
import math
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import butfor
from tests.samples import decision_result, prompt_result, table_result, unanswered

scalars = st.one_of(
    st.none(), st.booleans(), st.integers(), st.floats(), st.text(st.characters()), st.binary(),
    st.dates(), st.datetimes().map(lambda time: time.replace(fold=0)),
    st.timedeltas(), st.decimals(allow_nan=False),
)  # fmt: skip
keys = st.one_of(st.text(), st.integers(), st.sampled_from(["$float", "$pairs"]))
values = st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(keys, inner))


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("results") / "run.jsonl"


def test_each_kind_loads_back_equal(path):
    results = [table_result(), prompt_result(), decision_result(), unanswered()]
    butfor.Explanations(results).save(path)
    assert butfor.load(path) == results
    assert butfor.load(path, lazy=True)[-3:] == results[1:]
    assert butfor.load(path) != results[::-1]


@given(values)
def test_any_plain_value_loads_back_from_strict_json(path, value):
    butfor.Result("tabular", "failed", {"cell": value}).save(path)
    json.loads(path.read_bytes(), parse_constant=pytest.fail)
    assert repr(butfor.load(path)[0].original["cell"]) == repr(value)


@given(st.data())
def test_a_damaged_file_loads_or_is_refused_clearly(path, data):
    prompt_result().save(path)
    line = path.read_bytes()
    start = data.draw(st.integers(0, len(line)))
    path.write_bytes(line[:start] + data.draw(st.binary(max_size=3)) + line[start + 2 :])
    try:
        assert len(butfor.load(path)) <= 1
    except butfor.InputError as error:
        assert "run.jsonl" in str(error)


def test_numpy_and_pandas_values_become_plain():
    row = {
        "n": np.int8(3), "x": np.float32(0.5), "flag": np.True_, "gap": pd.NA, "word": np.str_("a"),
        "day": pd.Timestamp("2024-05-01"), "ns": np.datetime64("2024-05-01", "ns"), "d": Decimal(1),
    }  # fmt: skip
    held = butfor.Result("tabular", "failed", row).original
    expected = [int, float, bool, float, str, dt.datetime, dt.datetime, Decimal]
    assert [type(value) for value in held.values()] == expected
    assert math.isnan(held["gap"])


def test_a_result_is_frozen_and_keeps_its_own_copy():
    messages = [{"role": "user", "content": "Hi"}]
    result = butfor.Result("prompt", "failed", messages)
    messages[0]["content"] = "Bye"
    assert result.original == [{"role": "user", "content": "Hi"}]
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.status = "found"


def test_unknown_fields_are_ignored(path):
    table_result().save(path)
    record = json.loads(path.read_text())
    record["later"] = record["counterfactuals"][0]["changes"][0]["later"] = 1
    path.write_text(json.dumps(record))
    assert butfor.load(path) == [table_result()]


def test_a_file_that_an_editor_resaved_loads(path):
    table_result().save(path)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert butfor.load(path) == [table_result()]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ('{"format": 2}\n', "has format 2.*Upgrade"),
        ("age,job", "Line 1 .* not valid JSON"),
        ('{"prompt": "Hi"}\n', "no format version"),
        ('{"format": 1, "kind": "tabular", "status": "fine", "original": 1}\n', "status"),
    ],
)
def test_other_files_are_refused_with_the_cause(path, content, words):
    path.write_text(content)
    with pytest.raises(butfor.InputError, match=words):
        butfor.load(path)


def test_a_failed_save_keeps_the_old_file(path):
    table_result().save(path)
    with pytest.raises(TypeError):
        butfor.Explanations([prompt_result(), object()]).save(path)
    assert butfor.load(path) == [table_result()]
    assert list(path.parent.iterdir()) == [path]
