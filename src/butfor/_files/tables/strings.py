"""Arrow arrays of text, worked on through their bytes. Python never visits every cell."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

Strings = Any
"""A `pyarrow.StringArray` without nulls."""

_WHITESPACE = "".join(filter(str.isspace, map(chr, range(0x3001))))  # What `str.strip` drops.
_ASCII_WHITESPACE = "".join(filter(str.isascii, _WHITESPACE))
_PROBE = 500
"""A column's first cells show whether its values repeat."""


def _buffers(texts: Strings) -> tuple[np.ndarray[Any, Any], np.ndarray[Any, Any]]:
    _, offsets, data = texts.buffers()
    ends = np.frombuffer(offsets, np.int32)[texts.offset : texts.offset + len(texts) + 1]
    return ends - ends[0] if ends[0] else ends, np.frombuffer(data or b"", np.uint8)[
        ends[0] : ends[-1]
    ]


def _strings(offsets: np.ndarray[Any, Any], data: Any) -> Strings:
    return pa.StringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(data))


def holds(texts: Strings, character: str) -> bool:
    return bool((_buffers(texts)[1] == ord(character)).any())


def trimmed(texts: Strings) -> Strings:
    offsets, data = _buffers(texts)
    signed = data.view(np.int8)  # Bytes past ASCII are then negative.
    if signed.min(initial=127) > ord(" "):
        return texts
    edges = np.minimum(signed.take(offsets, mode="clip"), signed.take(offsets - 1, mode="clip"))
    if edges.min() > ord(" "):
        return texts
    is_ascii = signed.min() >= 0
    return pc.ascii_trim(texts, _ASCII_WHITESPACE) if is_ascii else pc.utf8_trim(texts, _WHITESPACE)


def with_points(texts: Strings) -> Strings:
    """Points for commas."""
    offsets, data = _buffers(texts)
    return _strings(offsets, data + (data == ord(",")).view(np.uint8) * (ord(".") - ord(",")))


def has_leading_zero(texts: Strings) -> bool:
    """Whether a cell opens, after any sign, with a zero and then anything but a point."""
    offsets, data = _buffers(texts)
    if not len(data):
        return False
    starts = offsets[:-1].astype(np.intp)
    first = data.take(starts, mode="clip")
    if (signed := first <= ord("-")).any():
        starts += signed
        first = data.take(starts, mode="clip")
    starts += 1
    suspects = (first == ord("0")) & (starts < offsets[1:])
    return bool(suspects.any() and (suspects & (data.take(starts, mode="clip") != ord("."))).any())


def with_nulls(texts: Strings, missing: Any) -> Any:
    """The same cells, null where the boolean array says so. Nothing is copied."""
    _, offsets, data = texts.buffers()
    valid = np.packbits(np.concatenate([np.zeros(texts.offset, bool), ~missing]), bitorder="little")
    return pa.StringArray.from_buffers(
        len(texts), offsets, data, pa.py_buffer(valid), offset=texts.offset
    )


def empty(texts: Strings) -> np.ndarray[Any, Any]:
    return np.asarray(np.diff(_buffers(texts)[0]) == 0)


def repeats(texts: Strings) -> bool:
    return len(texts) > _PROBE and len(texts[:_PROBE].unique()) < _PROBE // 2


def shapes(texts: Strings) -> Strings:
    """Each cell with 9 for its digits, but for a zero that opens a run of them.

    Whether a cell is a number, and in which notation, shows in its shape. A million amounts
    have a few dozen shapes: `€ 18.500` and `€ 21.750` are both `€ 99.999`.
    """
    offsets, data = _buffers(texts)
    digit = data - np.uint8(ord("0")) < 10
    follows = np.zeros(len(data) + 1, bool)
    follows[1:] = digit
    follows[offsets] = False
    digit &= follows[:-1] | (data != ord("0"))
    return _strings(offsets, np.maximum(data, digit.view(np.uint8) * np.uint8(ord("9"))))
