"""The tokens that a search may write, and the geometry of their embeddings."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import normalize

_KEPT_ROWS = 512
_LATIN = re.compile(r"(?!no)[a-z]", re.IGNORECASE)
_NUMERIC = re.compile(r"[\W\d_]+")


class Vocabulary:
    def __init__(self, tokenizer: Any, rows: int, device: torch.device) -> None:
        """`rows` is the size of the embedding table, which may hold rows that no token uses."""
        known = set(tokenizer.get_vocab().values())
        self.size, self.device = min(rows, max(known) + 1), device
        self.surfaces = _surfaces(tokenizer, self.size)
        """The text that each token adds in the middle of a text."""
        added = tokenizer.added_tokens_decoder
        special = {*tokenizer.all_special_ids, *(i for i, token in added.items() if token.special)}
        self.special = special
        self.added = set(added) - special
        writable = [
            index in known and index not in special and _is_text(surface)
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


class Geometry:
    """The embedding table, for one explanation: the user may train the model between two."""

    def __init__(self, embedding: Any, embed: Callable[[Tensor], Tensor], size: int) -> None:
        is_plain = type(embedding) is torch.nn.Embedding
        table = embedding.weight.detach()[:size] if is_plain else embed(torch.arange(size))
        self.table: Tensor = (
            table.float().nan_to_num(0.0, 0.0, 0.0) if _overflows(table) else table.float()
        )
        self.norms: Tensor = self.table.norm(dim=1).clamp(min=1e-12)
        self.scale = float(self.norms.square().median() / self.table.shape[1]) ** 0.5
        """The root mean square of a typical embedding's entries."""
        self._distances: dict[int, Tensor] = {}

    def cosines(self, vectors: Tensor) -> Tensor:
        return normalize(vectors, dim=-1) @ self.table.T / self.norms

    def distances(self, tokens: Sequence[int]) -> Tensor:
        """Eq. 5: the squared distance from each token to every other."""
        if len(self._distances) > _KEPT_ROWS:
            self._distances.clear()
        if missing := [token for token in dict.fromkeys(tokens) if token not in self._distances]:
            squares = self.norms.square()
            rows = squares[missing, None] + squares - 2 * self.table[missing] @ self.table.T
            self._distances |= dict(zip(missing, rows.clamp(min=0), strict=True))
        return torch.stack([self._distances[token] for token in tokens])


def _overflows(table: Tensor) -> bool:
    return not bool(table.sum(1, dtype=torch.float32).isfinite().all())


def _surfaces(tokenizer: Any, size: int) -> list[str]:
    """Decoded after another token, since some decoders drop a text's first space."""
    decode = tokenizer.backend_tokenizer.decode_batch
    alone = decode([[index] for index in range(min(size, 2000))], skip_special_tokens=True)
    anchor = next((index for index, text in enumerate(alone) if text.isalnum()), 0)
    pairs = decode([[anchor, index] for index in range(size)], skip_special_tokens=False)
    return [pair.removeprefix(alone[anchor]) for pair in pairs]


def _is_text(surface: str) -> bool:
    return bool(surface) and "\ufffd" not in surface and surface.replace("\n", "").isprintable()
