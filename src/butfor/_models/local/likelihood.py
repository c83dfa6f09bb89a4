"""How likely a local model finds one answer after each of several prompts."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch

from butfor._models.local.sampling import token_tree
from butfor._models.local.sampling.decoding import TokenIds

_TOKENS_AT_ONCE = 1024
"""Enough for efficient matrix products, and few enough that the tree's mask stays small."""


def log_likelihoods(model: Any, prompts: Sequence[TokenIds], answer: TokenIds) -> Iterator[float]:
    """Each prompt is read once, and in a token tree only from where it differs from another."""
    longest = max(map(len, prompts)) + len(answer)
    tree = token_tree.TokenTree(model) if token_tree.supports(model, longest) else None
    size = max(1, _TOKENS_AT_ONCE // longest) if tree else 1
    for start in range(0, len(prompts), size):
        with torch.no_grad():
            if tree:
                values = tree.log_likelihoods(prompts[start : start + size], answer)
            else:
                chances = _plain_logits(model, prompts[start], answer).float().log_softmax(-1)
                values = [float(chances[range(len(answer)), list(answer)].sum())]
        yield from values


def _plain_logits(model: Any, prompt: TokenIds, answer: TokenIds) -> Any:
    def batch(tokens: TokenIds) -> torch.Tensor:
        return torch.tensor([tokens], device=model.device)

    if model.config.is_encoder_decoder:
        return model(input_ids=batch(prompt), labels=batch(answer)).logits[0]
    return model(input_ids=batch(prompt + answer[:-1]), use_cache=False).logits[0, -len(answer) :]
