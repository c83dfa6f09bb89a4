"""Seeds and fingerprints that derive from content, never from order or global state."""

import hashlib
import json
from typing import Any

from butfor._core.plain import encode, plain


def fingerprint(*content: Any) -> str:
    """A short hash of plain data, the same in every process."""
    text = json.dumps(encode(plain(content)), sort_keys=True)
    return hashlib.blake2b(text.encode(), digest_size=12).hexdigest()


def derive_seed(seed: int, *content: Any) -> int:
    """A 31-bit seed for this content: small enough for every server and library."""
    return int(fingerprint(seed, *content), 16) % 2**31
