"""Sampling through the model's own `generate`, for whatever the token tree does not cover."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any

import torch
import transformers

from butfor._models.local.sampling.decoding import Decoding, TokenIds, pick

_RULES_OFF = {
    "bad_words_ids": None,
    "begin_suppress_tokens": None,
    "epsilon_cutoff": 0,
    "eta_cutoff": 0,
    "exponential_decay_length_penalty": None,
    "forced_bos_token_id": None,
    "forced_eos_token_id": None,
    "guidance_scale": 1,
    "min_length": 0,
    "min_new_tokens": 0,
    "no_repeat_ngram_size": 0,
    "sequence_bias": None,
    "stop_strings": None,
    "suppress_tokens": None,
    "top_h": None,
    "typical_p": 1,
}
"""The rules that only `generate` applies, each with the value that switches it off."""


def is_needed(config: Any) -> bool:
    """Whether a generation config sets a rule that only `generate` applies."""
    return any(getattr(config, name, None) not in (None, off) for name, off in _RULES_OFF.items())


def _warpers(config: Any, decoding: Decoding) -> list[Any]:
    """The filters that `generate` applies only when it samples, in its order."""
    if decoding.temperature == 0:
        return []
    filters = [
        ("TemperatureLogitsWarper", float(decoding.temperature), 1),
        ("TopHLogitsWarper", getattr(config, "top_h", None), None),
        ("TopKLogitsWarper", decoding.top_k, 0),
        ("TopPLogitsWarper", decoding.top_p, 1),
        ("MinPLogitsWarper", decoding.min_p, 0),
        ("TypicalLogitsWarper", config.typical_p, 1),
        ("EpsilonLogitsWarper", config.epsilon_cutoff, 0),
        ("EtaLogitsWarper", config.eta_cutoff, 0),
    ]
    return [getattr(transformers, name)(v) for name, v, off in filters if v not in (None, off)]


class _SeededChoice:
    """Leaves greedy decoding one token, drawn with each row's own random numbers.

    `do_sample=True` would use torch's global generator, and tie a sample to the rest of its batch.
    """

    def __init__(self, config: Any, seeds: Sequence[int], decoding: Decoding) -> None:
        self._warpers = _warpers(config, decoding)
        self._steps = zip(*(decoding.uniforms(seed) for seed in seeds), strict=True)
        self._unfiltered = Decoding(temperature=float(decoding.temperature > 0), top_k=0)

    def __call__(self, input_ids: Any, scores: Any) -> Any:
        for warper in self._warpers:
            scores = warper(input_ids, scores)
        rows = zip(scores.float().cpu().numpy(), next(self._steps), strict=True)
        chosen = torch.tensor([pick(row, self._unfiltered, [uniform]) for row, uniform in rows])
        return torch.full_like(scores, -torch.inf).scatter(1, chosen.to(scores.device), 0)


def sample(
    model: Any, tokenizer: Any, prompts: list[TokenIds], seeds: list[int], decoding: Decoding
) -> list[TokenIds]:
    """The new tokens for prompts of one length, without the end token.

    Nothing is padded, because some architectures and rules, such as `min_length`, count padding.
    """
    config = model.generation_config
    input_ids = torch.tensor(prompts, device=model.device)
    sequences = model.generate(
        input_ids=input_ids,
        attention_mask=torch.ones_like(input_ids),
        max_new_tokens=decoding.max_new_tokens,
        logits_processor=transformers.LogitsProcessorList([_SeededChoice(config, seeds, decoding)]),
        do_sample=False,
        num_beams=1,
        num_return_sequences=1,
        return_dict_in_generate=False,
        eos_token_id=list(decoding.end_tokens) or None,
        pad_token_id=next(iter(decoding.end_tokens), None),
        tokenizer=tokenizer,
    )
    start = 1 if model.config.is_encoder_decoder else input_ids.shape[1]
    rows = sequences[:, start:].tolist()
    return [tuple(takewhile(lambda token: token not in decoding.end_tokens, row)) for row in rows]
