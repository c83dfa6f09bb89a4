"""Parquet files, in which a few bytes can stand for any number of equal cells."""

from collections.abc import Iterator
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from butfor._core.errors import InputError
from butfor._files.limits import CELLS, MEMORY, check_width
from butfor._files.opening import File

_BATCH_CELLS = 1_000_000
_PREFIXED_BATCH_ROWS = 16
_SHORT_TEXT = 16  # Bytes. Categories up to this long are held to the limit of cells alone.
_WAY_OUT = "If it is sound, save it without compression and dictionaries, or as CSV."


def is_parquet(file: File) -> bool:
    with file.open() as stream:
        try:
            pq.read_metadata(stream)
        except (ValueError, OSError):
            return False
    return True


def parquet_frames(file: File, *, whole: bool) -> Iterator[pd.DataFrame]:
    with file.open() as stream:
        try:
            _check_expansion(stream, file)
            source = pq.ParquetFile(stream)
            rows = max(1, _BATCH_CELLS // max(1, source.metadata.num_columns))
            for batch in [source.read()] if whole else source.iter_batches(rows):
                yield batch.to_pandas()
        except (pa.ArrowException, OSError) as error:
            raise InputError(
                f"'{file.path}' is a damaged Parquet file. Export it again."
            ) from error


def _check_expansion(stream: IO[bytes], file: File) -> None:
    metadata = pq.read_metadata(stream)
    check_width(metadata.num_columns, file.path)
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    chunks = [(n, group.column(n)) for group in groups for n in range(metadata.num_columns)]
    cells = max(metadata.num_rows, sum(chunk.num_values for _, chunk in chunks))
    CELLS.check(cells, file.size, file.path, _WAY_OUT)
    needed = sum(
        max(chunk.total_uncompressed_size, metadata.schema.column(n).length * chunk.num_values)
        for n, chunk in chunks
    )
    MEMORY.check(needed, file.size, file.path, _WAY_OUT)
    # Only the cells themselves show how often a long text repeats.
    texts = [chunk for _, chunk in chunks if chunk.physical_type == "BYTE_ARRAY"]
    prefixed = {c.path_in_schema for c in texts if "DELTA_BYTE_ARRAY" in c.encodings}
    coded = {c.path_in_schema for c in texts if c.has_dictionary_page} - prefixed
    source = pq.ParquetFile(stream, metadata=metadata, read_dictionary=list(coded))
    needed = -_SHORT_TEXT * sum(chunk.num_values for chunk in texts)
    for names, rows in (
        (coded, _BATCH_CELLS // (len(coded) or 1)),
        (prefixed, _PREFIXED_BATCH_ROWS),
    ):
        for batch in source.iter_batches(rows, columns=list(names)) if names else ():
            needed += sum(map(_expanded_bytes, batch.columns))
            MEMORY.check(needed, file.size, file.path, _WAY_OUT)


def _expanded_bytes(array: Any) -> int:
    if pa.types.is_dictionary(array.type):
        return int(pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0)
    if pa.types.is_struct(array.type):
        return sum(map(_expanded_bytes, array.flatten()))
    return _expanded_bytes(array.values) if pa.types.is_nested(array.type) else int(array.nbytes)
