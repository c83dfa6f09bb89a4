"""Small files that would fill the memory are refused, and honest large ones are not."""

import gzip
import io
import json
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from butfor import InputError
from butfor._files.mappings import read_mapping
from butfor._files.tables import read_table
from butfor._tabular.models.files import load_model_file

ZEROS = b"0,0,0,0\n" * 4_000_000


def zipped(name, content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return buffer.getvalue()


def workbook(*places):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    for place in places:
        book.active[place] = "a"
    book.save(buffer)
    return buffer.getvalue()


def parquet(column, **options):
    buffer = io.BytesIO()
    pq.write_table(pa.table({"a": column}), buffer, store_schema=False, **options)
    return buffer.getvalue()


def long_texts():
    return pa.DictionaryArray.from_arrays(np.zeros(50_000, np.int32), ["a" * 10_000])


EXPANDING = {
    "zeros.csv.gz": lambda: gzip.compress(ZEROS),
    "zeros.zip": lambda: zipped("zeros.csv", ZEROS),
    "zeros.xlsx": lambda: zipped("xl/sharedStrings.xml", ZEROS),
    "corners.xlsx": lambda: workbook("A1", "Z1048576"),
    "nulls.parquet": lambda: parquet(pa.nulls(60_000_000)),
    "texts.parquet": lambda: parquet(long_texts()),
    "lists.parquet": lambda: parquet(pa.ListArray.from_arrays([0, 50_000], long_texts())),
    "keys.jsonl": lambda: "".join(json.dumps({n % 9000: 1}) + "\n" for n in range(9000)),
}


@pytest.mark.parametrize("name", EXPANDING)
def test_a_table_that_expands_is_refused_with_the_limit(write, name):
    with pytest.raises(InputError, match=r"expands past the limit of [\d,]+"):
        read_table(write(EXPANDING[name](), name))


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux limits a process's memory.")
def test_a_workbook_that_repeats_a_long_text_is_refused(write):
    source, buffer = zipfile.ZipFile(io.BytesIO(workbook("A1"))), io.BytesIO()
    row = "<row>" + '<c t="s"><v>0</v></c>' * 100 + "</row>"
    parts = {name: source.read(name) for name in source.namelist()} | {
        "xl/worksheets/sheet1.xml": f"<worksheet><sheetData>{row * 200}</sheetData></worksheet>",
        "xl/sharedStrings.xml": f"<sst><si><t>{'a' * 30_000}</t></si></sst>",
    }
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    with pytest.raises(InputError, match="bytes of memory"):
        read_table(write(buffer.getvalue(), "texts.xlsx"))


def test_a_model_file_that_expands_is_refused(write):
    with pytest.raises(InputError, match="expands past"):
        load_model_file(str(write(zipped("schema.json", ZEROS), "model.skops")))


def test_a_table_far_down_a_sheet_opens(write):
    assert read_table(write(workbook("Z1048575", "Z1048576"), "far.xlsx")).a.tolist() == ["a"]


@pytest.mark.skipif(
    not hasattr(pa.MemoryPool, "total_bytes_allocated"), reason="This Arrow keeps no such count."
)
def test_empty_lines_under_a_wide_header_take_no_memory(write):
    header, row = ",".join(f"c{n}" for n in range(500)), "1," * 499 + "1\n"
    pool = pa.default_memory_pool()
    before = pool.total_bytes_allocated()
    assert len(read_table(write(f"{header}\n{row}" + "\n" * 200_000 + row))) == 2
    assert pool.total_bytes_allocated() - before < 50_000_000  # A cell each would be 400 MB.


def test_a_sparse_table_past_the_floor_opens_compressed(write):
    rows = np.eye(100, dtype=int)[np.random.default_rng(0).integers(0, 100, 1000)]
    header, _, body = pd.DataFrame(rows).add_prefix("x").to_csv(index=False).partition("\n")
    packed = gzip.compress(f"{header}\n".encode()) + gzip.compress(body.encode()) * 90
    assert read_table(write(packed, "dummies.csv.gz")).to_numpy().sum() == 90_000


ALIASES = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9))
MERGES = "a0: &a0 {x: 1}\n" + "".join(
    f"a{n + 1}: &a{n + 1} {{!!merge m: [{f'*a{n}, ' * 9}]}}\n" for n in range(9)
)


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("aliases.yaml", ALIASES, "expands past"),
        ("merges.yaml", MERGES, "expands past"),
        ("text.yaml", f"a: &a {'x' * 5000}\nb: [{'*a, ' * 1000}]", "expands past"),
        ("circle.yaml", "a: &a [*a]", "64 levels"),
        ("key.toml", "a." * 50_000 + "a = 1", "64 levels"),
        ("table.toml", "[" + '"a".' * 50_000 + "a]", "64 levels"),
    ],
    ids=lambda value: value[:12],
)
def test_settings_that_expand_are_refused(write, name, content, words):
    with pytest.raises(InputError, match=words):
        read_mapping(write(content, name))


def test_ordinary_aliases_work(write):
    rules = read_mapping(write("fixed: &both [age, sex]\nother: *both\n", "rules.yaml"))
    assert rules["other"] == ["age", "sex"]
