import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from butfor import InputError
from butfor._files.tables import find_column, read_table

CLEAN = pd.DataFrame(
    {
        "amount": [1230, 950, 12500],
        "rate": [1.5, np.nan, 1234.25],
        "zip": ["01234", "20095", "00501"],
        "cover": ["None", "NA", "£ café"],
        "owner": [True, False, True],
    }
)
CSV = CLEAN.to_csv(index=False)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")

    def read(content, name="table.csv", **options):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(folder / name, **options)

    return read


def saved(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


SAME_TABLE = {
    "clean": CSV,
    "semicolons and decimal commas": CLEAN.to_csv(index=False, sep=";", decimal=","),
    "tabs": CLEAN.to_csv(index=False, sep="\t"),
    "bars": CLEAN.to_csv(index=False, sep="|"),
    "quoted decimal commas": CLEAN.to_csv(index=False, decimal=","),
    "thousands": CSV.replace("12500", '"12,500"').replace("1234.25", '"1,234.25"'),
    "european thousands": CLEAN.to_csv(index=False, sep=";", decimal=",").replace(
        "12500", "12.500"
    ),
    "spaced thousands": CSV.replace("12500", "12\u202f500"),
    "bom": CSV.encode("utf-8-sig"),
    "utf-16": CSV.encode("utf-16"),
    "utf-16 without a mark": CSV.encode("utf-16-le"),
    "big-endian utf-16 without a mark": CSV.encode("utf-16-be"),
    "utf-32": CSV.encode("utf-32"),
    "cp1252": CSV.encode("cp1252"),
    "crlf": CSV.replace("\n", "\r\n"),
    "cr": CSV.replace("\n", "\r"),
    "title": "Applicants, May\n\n" + CSV,
    "padded title": "Applicants,,,,\n,,,,\n" + CSV,
    "empty rows and columns": CSV.replace("\n", ",,\n,,,,,,\n"),
    "stray spaces": CLEAN.to_csv(index=False, quoting=csv.QUOTE_ALL).replace(",", " , "),
    "index": CLEAN.to_csv(),
    "excel hint": "sep=;\n" + CSV.replace(",", ";"),
    "units row": CSV.replace("owner\n", "owner\n$,(% a year),-,,\n"),
    "full-width digits": CSV.replace("950", "９５０"),
    "words for missing": CSV.replace(",,", ",n/a,"),
    "xlsx": saved(lambda buffer: CLEAN.to_excel(buffer, startrow=2)),
    "parquet": saved(CLEAN.to_parquet),
}


@pytest.mark.parametrize("form", SAME_TABLE)
def test_a_table_reads_the_same_however_it_was_saved(read, form):
    pd.testing.assert_frame_equal(read(SAME_TABLE[form]), CLEAN, check_index_type=False)


@pytest.mark.parametrize("name", ["table", "table.xls", "table.parquet"])
@pytest.mark.parametrize("form", ["tabs", "xlsx", "parquet"])
def test_a_misnamed_file_is_read_as_what_it_is(read, form, name):
    pd.testing.assert_frame_equal(read(SAME_TABLE[form], name), CLEAN, check_index_type=False)


@pytest.mark.parametrize("form", ["xlsx", "parquet"])
def test_half_a_binary_file_is_called_damaged(read, form):
    with pytest.raises(InputError, match="damaged"):
        read(SAME_TABLE[form][:1000], f"table.{form}")


@pytest.mark.parametrize("form", ["xlsx", "parquet"])
def test_an_encoding_leaves_binary_files_alone(read, form):
    table = read(SAME_TABLE[form], encoding="latin-1")
    pd.testing.assert_frame_equal(table, CLEAN, check_index_type=False)


@pytest.mark.parametrize(
    "content", ["Report\nage;cabin\n3;B3\n1;\n2;\n", "Report\n;age\n0;3\n1;1\n2;2\n"]
)
def test_a_title_is_not_the_header_of_a_sparse_or_indexed_table(read, content):
    assert read(content).age.tolist() == [3, 1, 2]


def test_json_lines_keep_their_types(read):
    pd.testing.assert_frame_equal(
        read(CLEAN.to_json(orient="records", lines=True), "t.jsonl"), CLEAN
    )


def test_rows_follow_the_reference_table(read):
    rows = read('ZIP, Amount ,Rate\n20095,"1,169",NA\n', like=CLEAN)
    assert list(rows.columns) == ["zip", "amount", "rate"]
    assert (rows.zip[0], rows.amount[0]) == ("20095", 1169)
    assert np.isnan(rows.rate[0])


def test_a_word_among_the_rows_numbers_spoils_only_its_own_cell(read):
    assert read("rate,b\n1.5,1\nhigh,2\n", like=CLEAN).rate.tolist() == [1.5, "high"]


def test_one_column_is_not_split(read):
    assert read("city\nNew York\nSan José\n").city.tolist() == ["New York", "San José"]


@pytest.mark.parametrize("cell", ["a; b", "a | b", "a\tb"])
def test_other_delimiters_in_a_single_column_are_its_text(read, cell):
    cells = [cell, cell, "c", "d", "e"]
    assert read("\n".join(["note", *cells])).note.tolist() == cells


def test_an_ambiguous_number_names_the_flag_that_settles_it(read):
    content = "a;b\n1.234;x\n5.678;y\n"
    with pytest.raises(InputError, match=r"Line 2 .*'1.234'.*--decimal"):
        read(content)
    assert read(content, decimal=",").a.tolist() == [1234, 5678]
    assert read(content, decimal=".").a.tolist() == [1.234, 5.678]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("Loans, May\n\nname,debt\nAnn,1\n", ["skipped the 1 line(s) of text above the header"]),
        ("Loans, May\n\nname,job\nAnn,cook\n", ["line 1 is read as the header"]),
        ("name,debt\nAnn,1\nBo,2\nTotal,3\n", ["skipped line 4, which holds totals"]),
        ("name,debt\nAnn,1\nBo,2\nTotal,7\n", ["line 4 is read as a row"]),
        ("cover,debt\ntotal,1\npartial,2\ntotal,3\n", []),
    ],
)
def test_a_line_that_may_be_a_title_or_a_total_is_announced(read, content, expected):
    notices = []
    read(content, notice=notices.append)
    assert [notice.split(": ")[1].split(".")[0] for notice in notices] == expected


def test_a_stray_word_among_numbers_is_announced(read):
    notices = []
    read("a\n" + "\n".join(map(str, range(20))) + "\n2O\n", notice=notices.append)
    assert "line 22 holds '2O'" in notices[0]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows"),
        ("Rate,RATE\n1,2\n", "2 columns with the heading 'rate': columns 1 and 2"),
        ("a,b\n1,2\n3,4\n5,6,7\n", "Line 4 .* 3 cell"),
        ('a,b\n1,"2\n3,4\n', "Line 2 .* not valid CSV"),
        ("a,b\n1,2\n#DIV/0!,4\n", "Line 3 .* spreadsheet error"),
        ("5,6\n1,2\n", "Add a header"),
        (b"\x89PNG\0\0", "is not text"),
        ("a\nx, y\n", "Line 2 .* quotes"),
        pytest.param(",".join(f"c{n}" for n in range(10_005)), "10,000 columns", id="wide"),
    ],
)
def test_a_bad_table_is_refused_with_the_cause(read, content, words):
    with pytest.raises(InputError, match=words):
        read(content, like=CLEAN)


def test_several_sheets_need_a_choice(read):
    def write(buffer):
        with pd.ExcelWriter(buffer) as book:
            CLEAN.head(1).to_excel(book, sheet_name="May")
            CLEAN.to_excel(book, sheet_name="June")

    with pytest.raises(InputError, match="--sheet"):
        read(saved(write))
    assert len(read(saved(write), sheet="June")) == 3


def test_a_misspelt_column_gets_a_suggestion():
    assert find_column("Hours per week", ["hours_per_week"]) == "hours_per_week"
    with pytest.raises(InputError, match="Did you mean 'amount'"):
        find_column("amuont", CLEAN.columns)


words = st.text('ab ,;|\t"\né', max_size=6).map(lambda text: f"x{text}y")
rows = st.lists(st.tuples(st.integers(-(10**9), 10**9), st.floats(-1e9, 1e9), words), min_size=1)


@given(rows, st.sampled_from(",;\t|"), st.sampled_from(["utf-8", "utf-16", "cp1252"]))
def test_any_written_table_reads_back(read, rows, delimiter, encoding):
    frame = pd.DataFrame(rows, columns=["count", "value", "note"])
    content = frame.to_csv(index=False, sep=delimiter).encode(encoding)
    pd.testing.assert_frame_equal(read(content, decimal="."), frame, check_exact=True)


@given(st.text('ab1,;."\n \t-', max_size=40))
def test_any_text_is_read_or_refused_clearly(read, content):
    try:
        assert len(read(content)) > 0
    except InputError as error:
        assert "table.csv" in str(error)
