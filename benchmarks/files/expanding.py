"""Small files that expand. Usage: python benchmarks/files/expanding.py

Each is read in a fresh process. Its time leaves out the imports, and its memory counts them.
"""

import bz2
import gzip
import io
import json
import lzma
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq

READ = """
import resource, sys
from butfor import InputError
from butfor._files.mappings import read_mapping
from butfor._files.tables import read_table

def seconds():
    return sum(sum(resource.getrusage(who)[:2]) for who in (0, -1))

start = seconds()
try:
    (read_mapping if "rules" in sys.argv[1] else read_table)(sys.argv[1])
    outcome = "Opened"
except InputError as error:
    outcome = str(error).replace(sys.argv[1], "it")[:60]
peak = int([line for line in open("/proc/self/status") if "VmHWM" in line][0].split()[1])
print(f"{seconds() - start:.2f} s | {peak * 1024 / 1e6:.0f} MB | {outcome}")
"""
ROWS = b"0,0,0,0,0,0,0,0\n" * 2**20
ODS = (
    '<office:document-content><office:body><office:spreadsheet><table:table table:name="a">'
    '<table:table-row table:number-rows-repeated="1000000"><table:table-cell '
    'table:number-columns-repeated="90" office:value-type="float" office:value="1"/>'
    "</table:table-row></table:table></office:spreadsheet></office:body></office:document-content>"
)


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, pieces in members.items():
            with archive.open(name, "w") as member:
                for piece in pieces:
                    member.write(piece)
    return buffer.getvalue()


def workbook(cells, replaced=None):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    for place in cells:
        book.active[place] = "a"
    book.save(buffer)
    archive = zipfile.ZipFile(buffer)
    return zipped({name: [archive.read(name)] for name in archive.namelist()} | (replaced or {}))


def shared_text():
    row = b"<row>" + b'<c t="s"><v>0</v></c>' * 100 + b"</row>"
    sheet = [b"<worksheet><sheetData>", row * 2000, b"</sheetData></worksheet>"]
    texts = [b"<sst><si><t>", b"a" * 32_000, b"</t></si></sst>"]
    return workbook([], {"xl/worksheets/sheet1.xml": sheet, "xl/sharedStrings.xml": texts})


def ods():
    kind = b"application/vnd.oasis.opendocument.spreadsheet"
    manifest = [b"<manifest:manifest/>"]
    return zipped(
        {"mimetype": [kind], "META-INF/manifest.xml": manifest, "content.xml": [ODS.encode()]}
    )


def parquet(column, groups=1, **options):
    buffer, table = io.BytesIO(), pa.table({"a": column})
    with pq.ParquetWriter(buffer, table.schema, store_schema=False, **options) as writer:
        for _ in range(groups):
            writer.write_table(table, row_group_size=len(table))
    return buffer.getvalue()


def aliases():
    lines = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 10)]
    return "\n".join(["a0: &a0 [x]", *lines, "fixed: *a9"]).encode()


FILES = {
    "1 GB of zeros.csv.gz": lambda: gzip.compress(ROWS) * 64,
    "1 GB of zeros.csv.bz2": lambda: bz2.compress(ROWS) * 64,
    "1 GB of zeros.csv.xz": lambda: lzma.compress(ROWS) * 64,
    "500 MB of zeros.zip": lambda: zipped({"a.csv": [ROWS] * 32}),
    "empty lines under 9,000 headings.csv": lambda: (
        ",".join(f"c{n}" for n in range(9000)) + "\n" * 500_000
    ).encode(),
    "one cell in Z1048576.xlsx": lambda: workbook(["Z1048576"]),
    "cells in A1 and Z1048576.xlsx": lambda: workbook(["A1", "Z1048576"]),
    "cells in A1 and XFD1048576.xlsx": lambda: workbook(["A1", "XFD1048576"]),
    "cells in A1 and B1048576.xlsx": lambda: workbook(["A1", "B1048576"]),
    "a long text in 200,000 cells.xlsx": shared_text,
    "90 million repeats of a cell.ods": ods,
    "a billion nulls.parquet": lambda: parquet(pa.nulls(50_000_000), groups=20),
    "a long text in a million rows.parquet": lambda: parquet(
        pa.DictionaryArray.from_arrays(np.zeros(10**6, np.int32), ["a" * 100_000])
    ),
    "rows with keys of their own.jsonl": lambda: "".join(
        json.dumps({f"k{n % 9000}": 1}) + "\n" for n in range(30_000)
    ).encode(),
    "nested aliases in rules.yaml": aliases,
    "100,000 brackets in rules.yaml": lambda: b"a: " + b"[" * 100_000,
    "100,000 brackets in rules.json": lambda: b"[" * 100_000,
    "a key of 50,000 parts in rules.toml": lambda: b"a." * 50_000 + b"a = 1",
}

if __name__ == "__main__":
    print("| File | On disk | CPU time | Memory | Outcome |\n|---|---|---|---|---|")
    for name, make in FILES.items():
        with tempfile.TemporaryDirectory() as folder:
            size = (path := Path(folder, name)).write_bytes(make())
            run = subprocess.run([sys.executable, "-c", READ, path], capture_output=True, text=True)
        print(
            f"| {name} | {size / 1000:,.1f} kB | {run.stdout.strip() or run.stderr} |", flush=True
        )
