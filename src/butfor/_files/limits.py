"""How far a file may grow in memory. Each limit has a floor, and rises with the size on disk."""

from dataclasses import dataclass

from butfor._core.errors import InputError
from butfor._core.paths import StrPath

MIB = 2**20
MOST_BYTES = 2048 * MIB
MOST_COLUMNS = 10_000  # A wider line is seldom a header, and is slow to read.


@dataclass(frozen=True)
class Allowance:
    """So many units for any file, and so many more for each of its bytes."""

    floor: int
    per_byte: int
    unit: str

    def of(self, size: int) -> int:
        return self.floor + self.per_byte * size

    def check(self, needed: int, size: int, path: StrPath, way_out: str) -> None:
        if needed > self.of(size):
            raise self.refusal(path, way_out)

    def refusal(self, path: StrPath, way_out: str) -> InputError:
        return InputError(
            f"'{path}' expands past the limit of {self.floor:,} {self.unit}, and "
            f"{self.per_byte} more for each byte on disk. {way_out}"
        )


# Tables pack to between a third and a thirtieth, and mostly empty ones to about a hundredth.
UNPACKED = Allowance(16_000_000, 150, "bytes")
# A million rows of 20 columns always open. Real Parquet files hold a few cells a byte.
CELLS = Allowance(20_000_000, 50, "cells")
# An ods file, the most tightly packed, holds up to about 5 cells a byte.
SHEET_CELLS = Allowance(1_000_000, 20, "cells")
# A workbook's cell takes about 5 bytes on disk and 100 in memory.
MEMORY = Allowance(100_000_000, 100, "bytes of memory")
# Enough to name a list of a thousand levels in a hundred places.
ALIASED = Allowance(1_000_000, 2, "characters")


def check_size(size: int, path: StrPath) -> None:
    if size > MOST_BYTES:
        raise InputError(f"'{path}' is over the limit of {MOST_BYTES // 2**30} GiB. Split it.")


def check_width(columns: int, path: StrPath) -> None:
    if columns > MOST_COLUMNS + 1:  # One may be the index.
        raise InputError(f"'{path}' is over the limit of {MOST_COLUMNS:,} columns.")
