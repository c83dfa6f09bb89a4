"""A long file is read in blocks, and gives the values that it would give in one."""

import io
import math
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from butfor import InputError
from butfor._files.tables import Table, read_table
from butfor._files.tables.formats import delimited, parquet, sources


def with_blocks_of(patch, characters):
    patch.setattr(delimited, "_BLOCK_CHARACTERS", characters)
    patch.setattr(delimited, "_FIRST_BLOCK_PART", 1)
    patch.setattr(delimited, "_LEAST_COLUMN_CHARACTERS", 1)


@pytest.fixture
def small_blocks(monkeypatch):
    with_blocks_of(monkeypatch, 40)


@pytest.mark.parametrize(
    ("usual", "last", "expected"),
    [
        ("7", "2.5", [7.0, 2.5]),
        ("7", "", [7.0, math.nan]),
        ("7", "n/a", [7.0, math.nan]),
        ("7", "+8", [7, 8]),
        ("7", "007", ["7", "007"]),
        ("7", "-07", ["7", "-07"]),
        ("7", "0x1F", ["7", "0x1F"]),
        ("7", "9" * 20, ["7", "9" * 20]),
        ("1.50", "01.5", ["1.50", "01.5"]),
        ("1.50", "infinity", ["1.50", "infinity"]),
        ("1.50", "-nan", ["1.50", "-nan"]),
        ("1.50", "9" * 20, ["1.50", "9" * 20]),
        ("1,5", "1.200", [1.5, 1200.0]),
        ("1,5", "2.5", ["1,5", "2.5"]),
        ("1.234", "5,5", [1234.0, 5.5]),
        ("true", "maybe", ["true", "maybe"]),
    ],
)
def test_the_last_row_can_change_a_columns_type(write, small_blocks, usual, last, expected):
    path = write("a;b\n" + f"{usual};x\n" * 50 + f"{last};x\n")
    wanted = pd.Series([expected[0]] * 50 + [expected[1]], name="a")
    pd.testing.assert_series_equal(read_table(path).a, wanted)
    pd.testing.assert_series_equal(pd.DataFrame(list(Table(path))).a, wanted)


CELLS = ["1", "-20", "0", "0.5", "1,5", "1.234", "1e3", "€ 5", "007", "", "NA", "x", "a\nb", '5"']


def outcome(path):
    try:
        return read_table(path).to_csv()
    except InputError as error:
        return str(error)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.data(), st.sampled_from(["\n", "\r\n", "\r", "\r\r\n"]), st.integers(1, 30))
def test_the_size_of_the_blocks_and_their_parser_change_nothing(write, data, end, size):
    pools = data.draw(
        st.lists(st.lists(st.sampled_from(CELLS), min_size=1, max_size=3), min_size=4, max_size=4)
    )
    rows = data.draw(st.lists(st.tuples(*map(st.sampled_from, pools)), min_size=1, max_size=12))
    path = write(
        pd.DataFrame(rows, columns=[*"abcd"]).to_csv(sep=";", index=False).replace("\n", end)
    )
    with pytest.MonkeyPatch.context() as patch:
        with_blocks_of(patch, size)
        in_blocks = outcome(path)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "_split_regular", lambda *_: None)
        assert in_blocks == outcome(path)


@pytest.mark.parametrize(
    ("last", "words"), [("1,2,3", "3 cell"), ('1,"open', "not valid CSV"), ("#REF!,x", "#REF!")]
)
def test_a_late_line_is_named_before_any_row_is_given(write, small_blocks, last, words):
    path = write("a,b\n\n" + "".join(f'{n},"two\nlines"\n' for n in range(300)) + last)
    with pytest.raises(InputError, match=f"Line 603 .*{words}"):
        Table(path)


def test_a_letter_far_into_a_file_decides_its_encoding(write):
    path = write(("name,age\n" + "Ann,41\n" * 100_000 + "José,35\n").encode("cp1252"))
    assert read_table(path).name.iloc[-1] == "José"


@pytest.mark.parametrize("name", ["rows.parquet", "rows.jsonl"])
def test_streamed_rows_have_the_types_of_the_whole_table(write, monkeypatch, name):
    monkeypatch.setattr(parquet, "_BATCH_CELLS", 4)
    monkeypatch.setattr(sources, "_JSON_ROWS_AT_ONCE", 2)
    frame = pd.DataFrame({"age": pd.array([1, 2, 3, 4, None], object), "job": [*"abcde"]})
    buffer = io.BytesIO()
    frame.to_parquet(buffer) if "parquet" in name else frame.to_json(
        buffer, orient="records", lines=True
    )
    table = Table(write(buffer.getvalue(), name))
    assert len(table) == 5
    assert [repr(row["age"]) for row in table] == ["1.0", "2.0", "3.0", "4.0", "nan"]


def test_streaming_holds_a_block_and_not_the_file(write, monkeypatch):
    with_blocks_of(monkeypatch, 2**14)
    values = np.random.default_rng(0).integers(0, 10**15, (20_000, 10))
    table = Table(write(pd.DataFrame(values).add_prefix("x").to_csv(index=False)))
    tracemalloc.start()
    total = sum(row["x9"] for row in table)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert total == sum(values[:, 9].tolist())
    assert peak < values.nbytes / 3
