"""BERTScore (Zhang et al., 2020): how alike two texts are to an encoder."""

from functools import lru_cache
from typing import Annotated, Any

import torch
from annotated_types import Interval
from torch import Tensor
from torch.nn.functional import normalize

from butfor._core.validation import validate
from butfor._models.local.loading import context_length, frozen, is_name, load_tokenizer, loading

_LAYER_SHARE = 0.8
"""The layers that BERTScore's authors found best lie about this far up."""
_USUAL_CONTEXT = 512
"""BERT's, for an encoder that does not state its own."""


class BertScore:
    def __init__(self, encoder: Any, layer: int | None = None) -> None:
        from transformers import AutoModel

        self._model = encoder
        if is_name(encoder):
            # Not load_model, which would refuse a checkpoint that lacks the unused pooler.
            with loading(f"encoder '{encoder}'", encoder):
                self._model = AutoModel.from_pretrained(encoder, trust_remote_code=False)
        self._tokenizer = load_tokenizer(encoder)
        depth = self._model.config.num_hidden_layers
        self._layer = round(_LAYER_SHARE * depth) if layer is None else layer
        validate("layer", self._layer, Annotated[int, Interval(ge=0, le=depth)])
        context = context_length(self._model) or _USUAL_CONTEXT
        self._tokenizer.model_max_length = min(self._tokenizer.model_max_length, context)

    def score(self, reference: str, candidate: str) -> float:
        """The F1 of each token's best cosine in the other text, without idf weights."""
        (left, left_words), (right, right_words) = self._embed(reference), self._embed(candidate)
        cosines = left @ right.T
        recall = cosines.max(1).values[left_words].mean()
        precision = cosines.max(0).values[right_words].mean()
        return float((2 * precision * recall / (precision + recall)).nan_to_num(0.0))

    def _embed(self, text: str) -> tuple[Tensor, Tensor]:
        batch = self._tokenizer(text.strip(), truncation=True, return_special_tokens_mask=True)
        ids, special = torch.tensor([batch["input_ids"], batch["special_tokens_mask"]])
        with torch.no_grad(), frozen(self._model):
            output = self._model(ids[None].to(self._model.device), output_hidden_states=True)
        return normalize(output.hidden_states[self._layer][0].float(), dim=-1).cpu(), special == 0


load_bertscore = lru_cache(maxsize=1)(BertScore)
