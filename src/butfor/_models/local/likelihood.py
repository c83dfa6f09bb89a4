"""How likely a local model finds one answer after each of several prompts."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from scipy.special import log_softmax

from butfor._models.local.sampling import token_tree
from butfor._models.local.sampling.decoding import TokenIds


def log_likelihoods(model: Any, prompts: Sequence[TokenIds], answer: TokenIds) -> Iterator[float]:
    """One forward pass each. A prompt's start is read only where it differs from the last one's."""
    tree = None
    for prompt in prompts:
        with torch.no_grad():
            if token_tree.supports(model, len(prompt) + len(answer)):
                tree = tree or token_tree.TokenTree(model)
                logits = tree.last_logits(prompt + answer[:-1], len(answer))
            else:
                logits = _plain_logits(model, prompt, answer).float().cpu().numpy()
        yield float(log_softmax(logits, axis=1)[np.arange(len(answer)), answer].sum())


def _plain_logits(model: Any, prompt: TokenIds, answer: TokenIds) -> Any:
    def batch(tokens: TokenIds) -> torch.Tensor:
        return torch.tensor([tokens], device=model.device)

    if model.config.is_encoder_decoder:
        return model(input_ids=batch(prompt), labels=batch(answer)).logits[0]
    return model(input_ids=batch(prompt + answer[:-1]), use_cache=False).logits[0, -len(answer) :]
