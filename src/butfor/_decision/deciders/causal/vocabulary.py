"""The tokens that a search may write."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from butfor._models.local.causal import special_tokens

_ANCHOR_CANDIDATES = 2000
"""Every tokenizer has a plain letter or digit among its first tokens."""
_LATIN = re.compile(r"(?!no)[a-z]", re.IGNORECASE)
_NUMERIC = re.compile(r"[\W\d_]+")


class Vocabulary:
    def __init__(self, tokenizer: Any, rows: int, device: torch.device) -> None:
        """`rows` is the size of the embedding table, which may hold rows that no token uses."""
        known = set(tokenizer.get_vocab().values())
        self.size, self.device = min(rows, max(known) + 1), device
        self.surfaces = _surfaces(tokenizer, self.size)
        """The text that each token adds in the middle of a text."""
        self.special = special_tokens(tokenizer)
        self.added = set(tokenizer.added_tokens_decoder) - self.special
        writable = [
            index in known and index not in self.special and _is_text(surface)
            for index, surface in enumerate(self.surfaces)
        ]
        self._writable = torch.tensor(writable, device=device)

    def writable(self, *, added: bool) -> Tensor:
        """Never special, unused or partial tokens, and added ones only on request."""
        mask = self._writable.clone()
        if not added:
            mask[[index for index in self.added if index < self.size]] = False
        return mask

    def mask(self, tokens: Sequence[int]) -> Tensor:
        mask = torch.zeros(self.size, dtype=torch.bool, device=self.device)
        mask[list(tokens)] = True
        return mask

    @cached_property
    def numeric(self) -> list[int]:
        """Tokens without letters, the only ones that a number can hold."""
        return [i for i, surface in enumerate(self.surfaces) if _NUMERIC.fullmatch(surface)]

    @cached_property
    def words(self) -> Tensor:
        """Tokens that may be whole words. Of the shortest Latin ones, most only begin a word."""
        cores = enumerate(surface.strip() for surface in self.surfaces)
        return self.mask(
            [i for i, core in cores if core.isalnum() and (len(core) > 2 or not _LATIN.match(core))]
        )

    @cached_property
    def by_shape(self) -> dict[tuple[bool, str], Tensor]:
        groups: dict[tuple[bool, str], list[int]] = {}
        for index, surface in enumerate(self.surfaces):
            groups.setdefault(shape_of(surface), []).append(index)
        return {shape: self.mask(tokens) for shape, tokens in groups.items()}


def shape_of(surface: str) -> tuple[bool, str]:
    """Whether a token starts a word, and what it is made of."""
    core = surface.removeprefix(" ")
    kinds = {
        "lower": core.isalpha() and not any(map(str.isupper, core)),
        "title": core.isalpha() and core.istitle(),
        "upper": core.isalpha() and core.isupper(),
        "digits": core.isdigit(),
        "mark": len(core) == 1,
    }
    return core != surface, next((kind for kind, holds in kinds.items() if holds), core)


def _surfaces(tokenizer: Any, size: int) -> list[str]:
    """Decoded after another token, since some decoders drop a text's first space."""
    decode = tokenizer.backend_tokenizer.decode_batch
    first = [[index] for index in range(min(size, _ANCHOR_CANDIDATES))]
    alone = decode(first, skip_special_tokens=True)
    anchor = next((index for index, text in enumerate(alone) if text.isalnum()), 0)
    pairs = decode([[anchor, index] for index in range(size)], skip_special_tokens=False)
    return [pair.removeprefix(alone[anchor]) for pair in pairs]


def _is_text(surface: str) -> bool:
    return bool(surface) and "\ufffd" not in surface and surface.replace("\n", "").isprintable()
