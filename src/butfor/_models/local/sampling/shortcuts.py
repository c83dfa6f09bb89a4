"""Cheaper ways to the same numbers, for two operations of a token tree's step on a CPU.

A torch function mode holds for one thread and one block, so the caller's model is not touched.
"""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import linear, scaled_dot_product_attention
from torch.overrides import TorchFunctionMode

_QUERIES = 8
"""Neighbouring nodes, which mostly follow one prompt, attend together."""
_OUTPUTS = 2048
"""The output head is about a third faster in slices whose results fit in the cache."""
_WIDE = 8 * _OUTPUTS
"""Only a vocabulary is this wide, so other linear layers are left alone."""
_COPY_COST = 3
"""Copying out the keys pays only where the groups see under a third of them."""


class Shortcuts(TorchFunctionMode):
    """`mask` is the step's attention mask, and `visible` the same as booleans."""

    def __init__(self, mask: Tensor, visible: NDArray[np.bool_]) -> None:
        super().__init__()
        self._mask = mask
        self._groups = []
        for start in range(0, len(visible), _QUERIES):
            rows = slice(start, start + _QUERIES)
            seen = torch.from_numpy(np.flatnonzero(visible[rows].any(axis=0)))
            self._groups.append((rows, seen, mask[:, :, rows].index_select(3, seen)))
        self._is_sparse = _COPY_COST * sum(part.numel() for *_, part in self._groups) < mask.numel()

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func is scaled_dot_product_attention and self._is_sparse and len(args) == 3:
            if kwargs.get("attn_mask") is self._mask:
                return self._attention(*args, **kwargs)
        elif func is linear and not kwargs and _is_plain_head(*args):
            return _in_slices(*args[:2])
        return func(*args, **kwargs)

    def _attention(self, query: Tensor, key: Tensor, value: Tensor, **options: Any) -> Tensor:
        """Each group of queries meets only the keys that one of them can see."""
        parts = [
            scaled_dot_product_attention(
                query[:, :, rows],
                key.index_select(2, seen),
                value.index_select(2, seen),
                **{**options, "attn_mask": mask},
            )
            for rows, seen, mask in self._groups
        ]
        return torch.cat(parts, dim=2)


def _is_plain_head(states: Tensor, weight: Tensor, bias: Tensor | None = None) -> bool:
    is_plain = type(weight) in (Tensor, torch.nn.Parameter) and weight.dtype == states.dtype
    return is_plain and bias is None and len(weight) >= _WIDE and states.numel() > 0


def _in_slices(states: Tensor, weight: Tensor) -> Tensor:
    rows = states.reshape(-1, states.shape[-1])
    logits = rows.new_empty(len(rows), len(weight))
    for piece, out in zip(weight.split(_OUTPUTS), logits.split(_OUTPUTS, dim=1), strict=True):
        torch.mm(rows, piece.T, out=out)
    return logits.reshape(*states.shape[:-1], -1)
