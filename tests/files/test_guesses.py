"""What the reader drops or guesses, and that it says so."""

import bz2
import gzip
import io
import lzma
import math
import zipfile

import openpyxl
import pandas as pd
import pytest

from butfor import InputError
from butfor._files.mappings import read_mapping
from butfor._files.tables import Like, Naming, Table
from butfor._files.texts import read_texts

CSV = "age,debt,job\n31,5.5,cook\n45,2.0,head nurse\n"
COLUMNS = {"age": [31, 45], "debt": [5.5, 2.0], "job": ["cook", "head nurse"]}
ARFF = """% A comment
@RELATION people
@attribute age numeric
@attribute 'debt' real
@attribute job {cook,'head nurse'}

@data
31, 5.5, cook
45,2.0,'head nurse'
"""


def workbook(rows):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(buffer)
    return buffer.getvalue()


def zipped(**members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv.gz", gzip.compress(CSV.encode(), mtime=0)),
        ("t.csv.bz2", bz2.compress(CSV.encode())),
        ("t.csv.xz", lzma.compress(CSV.encode("utf-16"))),
        ("t.zip", zipped(table=CSV)),
        (
            "t.jsonl.gz",
            gzip.compress(pd.DataFrame(COLUMNS).to_json(orient="records", lines=True).encode()),
        ),
        ("t.arff", ARFF),
        ("t.data", 'age debt job\n31 5.5 cook\n45 2.0 "head nurse"\n'),
        ("t.txt", ' age  debt  job \n  31   5.5  cook \n  45   2.0  "head nurse"\n'),
    ],
    ids=lambda value: value if isinstance(value, str) and value.startswith("t.") else "",
)
def test_other_formats_give_the_same_table(told, name, content):
    assert told(content, name)[0] == COLUMNS


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("t.csv.gz", gzip.compress(CSV.encode())[:-9], "Cannot unpack"),
        ("t.zip", zipped(a=CSV, b=CSV), "holds 2 files"),
        ("t.arff", ARFF + "{0 5}\n", "Line 10 .* sparse ARFF"),
    ],
    ids=["cut", "two", "sparse"],
)
def test_their_faults_are_named(told, name, content, words):
    with pytest.raises(InputError, match=words):
        told(content, name)


def test_spaces_within_one_columns_numbers_do_not_split_it(told):
    assert told("net income\n1 200\n3 400\n")[0] == {"net income": [1200, 3400]}


@pytest.mark.parametrize("form", ["{} EUR", "EUR {}", "R$ {}", "{} zł", "US${}", "kr. {}", "{}円"])
def test_a_currency_is_dropped_with_a_notice(told, form):
    columns, notices = told(f"pay,id\n{form.format(21500)},a\n{form.format(900)},b\n")
    assert columns["pay"] == [21500, 900]
    assert f"without its '{form.format('').strip()}'" in notices


def test_measurements_are_numbers_but_codes_and_a_few_terms_are_not(told):
    rows = "".join(f"{60 + n} kg,{36 + n % 2 * 24} months,A{n + 10}\n" for n in range(20))
    columns, _ = told("weight,term,code\n" + rows)
    assert [column[1] for column in columns.values()] == [61, "60 months", "A11"]


def test_two_currencies_are_not_added_up(told):
    columns, notices = told("pay,id\n5 EUR,a\n6 USD,b\n")
    assert columns["pay"] == ["5 EUR", "6 USD"]
    assert "mixes 'EUR' and 'USD'" in notices


@pytest.mark.parametrize(
    ("data", "units", "expected"),
    [([0.02, 0.3], {}, 0.007), ([2.5, 30.0], {}, 0.7), ([0.2, 0.9], {"rate": "%"}, 0.7)],
)
def test_a_rows_percentage_takes_the_scale_of_the_data(write, data, units, expected):
    like = Like(pd.DataFrame({"rate": data}), units)
    assert list(Table(write("rate\n0.7%\n"), like=like)) == [{"rate": expected}]


@pytest.mark.parametrize(("content", "like"), [("2%", [0.4, 0.8, 1.6]), ("2%\n0.03", None)])
def test_a_percentage_of_unclear_scale_is_refused(told, content, like):
    with pytest.raises(InputError, match="percentages"):
        told(f"rate\n{content}\n", like=like and pd.DataFrame({"rate": like}))


@pytest.mark.parametrize(
    ("title", "table"),
    [
        ("Applicants\n", "age\n31\n45\n"),
        ("Applicants, May\n", "age,job\n31,cook\n45,nurse\n"),
        ("Loans, May 2024, all branches\n\n", "age,debt,job\n31,5,cook\n45,2,nurse\n"),
        ("Loans, May\nMade on:,Monday\n", "age,job\n31,cook\n45,nurse\n"),
    ],
)
def test_a_title_above_a_narrow_table_is_skipped(told, title, table):
    columns, notices = told(title + table)
    assert columns == pd.read_csv(io.StringIO(table)).to_dict("list")
    assert "above the header" in notices


def test_a_known_name_finds_the_header_among_text(told, write):
    content = "Staff, May\njob,risk\ncook,bad\nnurse,good\n"
    assert told(content, naming=Naming(expected=["Risk"]))[0]["risk"] == ["bad", "good"]
    assert read_texts(write("Our tests\nprompt\nHello\nBye\n")) == ["Hello", "Bye"]


@pytest.mark.parametrize(
    "first", ["unknown,nurse", "4O,nurse", "forty,cook", "x,true", "5,nurse\nx,guard"]
)
def test_a_word_in_the_first_row_does_not_make_it_the_header(told, first):
    assert list(told(f"age,job\n{first}\n31,cook\n45,clerk\n")[0]) == ["age", "job"]


@pytest.mark.parametrize("content", ["39,clerk\n50,cook\n", "cook,yes\nclerk,no\nnurse,yes\n"])
def test_a_header_that_looks_like_a_row_names_the_flag(told, content):
    assert "--no-header" in told(content)[1]
    columns, notices = told(content, naming=Naming(no_header=True))
    assert (len(columns["column_2"]), notices) == (content.count("\n"), "")


def test_years_are_ordinary_headings(told):
    assert told("name,2023,2024\nAnn,5,6\nBo,7,8\n")[1] == ""


def test_headings_can_be_given_and_the_outcomes_left_out(told):
    naming = Naming(headings=["risk", "age", "job"], optional="risk")
    assert told("39,clerk\n", naming=naming)[0] == {"age": [39], "job": ["clerk"]}
    with pytest.raises(InputError, match=r"4 cell.*3 headings"):
        told("1,2,3,4\n", naming=naming)


def test_a_list_of_prompts_can_keep_its_first_row(write):
    assert read_texts(write("Hello\nBye\n"), no_header=True) == ["Hello", "Bye"]


def test_a_heading_that_stands_twice_is_numbered_as_in_pandas(told):
    columns, notices = told("a,b,a\n1,2,3\n")
    assert columns == pd.read_csv(io.StringIO("a,b,a\n1,2,3\n")).to_dict("list")
    assert "column 3 is called 'a.1'" in notices


@pytest.mark.parametrize(
    "content",
    [
        workbook([["age", "debt"], [31, 1.5], [45, 2.25], [], ["Total", 3.75]]),
        "age;debt\n31;1,5\n45;2,25\nSumme;3,75\n",
    ],
    ids=["xlsx", "csv"],
)
def test_a_row_of_totals_is_skipped_and_spoils_no_column(told, content):
    columns, notices = told(content)
    assert columns == {"age": [31, 45], "debt": [1.5, 2.25]}
    assert "which holds totals" in notices


@pytest.mark.parametrize(("cell", "words"), [("#DIV/0!", "an error"), ("=1+1", "never calculated")])
def test_a_workbooks_cell_without_a_value_is_named(told, cell, words):
    columns, notices = told(workbook([["age", "ratio"], [31, 0.5], [45, cell]]))
    assert math.isnan(columns["ratio"][1])
    assert words in notices and "B3" in notices


def test_a_workbooks_own_numbers_keep_their_point_beside_typed_commas(told):
    assert told(workbook([["a", "b"], [1.234, "x"], ["2,5", "y"]]))[0]["a"] == [1.234, 2.5]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("a,b\n1,2\na,b\n3,4\n", "1 repeat(s) of the header"),
        (",a\n0,5\n1,6\n", "rows' labels"),
        ("a,b\n1,-\n3,4\n", "'-' read as a missing value"),
        ("a;b\n1.234;0,5\n", "1.234 read as 1234"),
    ],
)
def test_other_choices_are_told(told, content, words):
    assert words in told(content)[1]


@pytest.mark.parametrize("negative", ["($1,200.50)", "1200.50-"])
def test_the_negative_numbers_of_accounts_are_numbers(told, negative):
    columns, notices = told(f'balance,note\n"{negative}",(1)\n7,(2)\n')
    assert columns == {"balance": [-1200.5, 7], "note": ["(1)", "(2)"]}
    assert "read as a negative number" in notices


@pytest.mark.parametrize(
    ("content", "words"),
    [("a =\u00a01", "no-break space"), ("a = “b”", "curly quotes"), ("```\na = 1\n```", "fence")],
)
def test_what_was_pasted_into_a_settings_file_is_named(write, content, words):
    with pytest.raises(InputError, match=f"Line 1 holds .*{words}"):
        read_mapping(write(content, "rules.toml"))


def test_the_one_sheet_with_a_known_heading_is_read(told):
    buffer = io.BytesIO()
    with pd.ExcelWriter(buffer) as book:
        pd.DataFrame({"Read me": ["Made in May"]}).to_excel(book, sheet_name="Notes", index=False)
        pd.DataFrame(COLUMNS).to_excel(book, sheet_name="Loans", index=False)
    columns, notices = told(buffer.getvalue(), naming=Naming(expected=["Debt"]))
    assert columns == COLUMNS
    assert "'Loans' is read" in notices


def test_quoted_numbers_in_json_rows_follow_the_data(told):
    columns, _ = told('{"age": "34", "job": "7"}', "rows.jsonl", like=pd.DataFrame(COLUMNS))
    assert columns == {"age": [34], "job": ["7"]}
