"""Decisions by a Hugging Face sequence classifier, and what its gradients say of each word."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from butfor._core.errors import ModelError
from butfor._decision.budget import Budget
from butfor._decision.deciders.base import Decider, Decision, Hint
from butfor._decision.deciders.classifiers.labels import Outputs, decision_from
from butfor._decision.deciders.task import Task
from butfor._decision.pairs import JOINT
from butfor._decision.templates.slots import tokens_within
from butfor._models.errors import reported_as
from butfor._models.local.loading import context_length

_NO_LIMIT = 1_000_000
"""A tokenizer that knows no limit states 1e30."""
_NEIGHBOURS, _SUGGESTED, _SUGGESTED_FOR = 60, 6, 8
"""Of so many neighbours the gradient picks so many, for so many of the weightiest words."""


class Classifier:
    """The model with its tokenizer, which reads texts as a pipeline with `truncation=True` does."""

    def __init__(
        self, module: Any, tokenizer: Any, outputs: Outputs, claims: list[str], window: int | None
    ) -> None:
        self.module, self.tokenizer, self.outputs = module, tokenizer, outputs
        self.claims = claims
        """For zero-shot labels, the hypothesis of each."""
        positions = context_length(module) or _NO_LIMIT
        # RoBERTa and its relatives number their positions from just past the padding token.
        table = getattr(getattr(module.base_model, "embeddings", None), "position_embeddings", None)
        if (padding := getattr(table, "padding_idx", None)) is not None:
            positions -= padding + 1
        self.window: int = min(window or tokenizer.model_max_length, positions)
        pad = tokenizer.pad_token_id
        self.can_pad = pad is not None and pad == module.config.get_text_config().pad_token_id

    def encode(self, inputs: Sequence[Any], **options: Any) -> Any:
        """One row for each input, or for each input and claim."""
        if self.claims:
            inputs = [(text, claim) for text in inputs for claim in self.claims]
        cut = "only_first" if self.claims else True
        options = {"truncation": cut, "max_length": self.window, "verbose": False, **options}
        return self.tokenizer(list(inputs), **options)

    def logits(self, encoded: Any) -> Tensor:
        """Of rows that need not be of one length."""
        count = len(encoded["input_ids"])
        size = count if self.can_pad else 1
        batches = (
            self._padded({name: rows[start : start + size] for name, rows in encoded.items()})
            for start in range(0, count, size)
        )
        return torch.cat([self.module(**batch).logits.float() for batch in batches])

    def _padded(self, rows: dict[str, list[list[int]]]) -> dict[str, Tensor]:
        """On the right, whatever the tokenizer prefers: on the left it would move positions."""
        longest = max(map(len, rows["input_ids"]))
        fill = {"input_ids": self.tokenizer.pad_token_id}
        return {
            name: torch.tensor(
                [row + [fill.get(name, 0)] * (longest - len(row)) for row in values],
                device=self.module.device,
            )
            for name, values in rows.items()
        }

    def class_logits(self, logits: Tensor) -> Tensor:
        """One row for each input, whose softmax is the probability of each class."""
        if self.outputs.entailment is not None:
            return logits[:, self.outputs.entailment].reshape(-1, len(self.claims))
        if self.outputs.single is not None:
            own = logits[:, self.outputs.single]
            return torch.stack([torch.zeros_like(own), own], dim=1)
        return logits

    @cached_property
    def words(self) -> tuple[list[str], Tensor, Tensor]:
        """The tokens that are whole words in lower case, their embeddings, and those centred."""
        table = self.module.get_input_embeddings().weight
        table = table() if callable(table) else table  # Quantised layers hand theirs over.
        ids = sorted(set(self.tokenizer.get_vocab().values()) - set(self.tokenizer.all_special_ids))
        texts = self.tokenizer.batch_decode([[index] for index in ids if index < len(table)])
        words = sorted(
            {w for t in texts if len(w := t.strip()) > 2 and w.isalpha() and not w[0].isupper()}
        )
        spelled = (
            self.tokenizer([f" {w}" for w in words], add_special_tokens=False)["input_ids"]
            if words
            else []
        )
        whole = {word: row[0] for word, row in zip(words, spelled, strict=True) if len(row) == 1}
        rows = table.detach()[list(whole.values())].float()
        return list(whole), rows, torch.nn.functional.normalize(rows - rows.mean(0), dim=1)


class ClassifierDecider(Decider):
    def __init__(self, classifier: Classifier, task: Task, budget: Budget, batch_size: int) -> None:
        super().__init__(task, budget)
        self._classifier = classifier
        self.batch_size = max(batch_size // max(len(classifier.claims), 1), 1)

    def begin(self, text: str) -> Decision:
        classifier = self._classifier
        if (length := self._length(text)) > classifier.window:
            part = "last" if classifier.tokenizer.truncation_side == "left" else "first"
            self.notes.append(
                f"The input takes {length:,} tokens, and the model reads only the {part} "
                f"{classifier.window:,}. The rest has no part in its decisions."
            )
        return self.verify(text)

    def is_cut(self, text: str) -> bool:
        return self._length(text) > self._classifier.window

    def _length(self, text: str) -> int:
        whole = self._classifier.encode([self.task.fill(text)], truncation=False, max_length=None)
        return max(map(len, whole["input_ids"]))

    def verify(self, text: str) -> Decision:
        return self.decide([text])[0]

    def decide(self, texts: Sequence[str]) -> list[Decision]:
        classifier = self._classifier
        with reported_as(ModelError, "The classifier"), torch.no_grad():
            encoded = classifier.encode([self.task.fill(text) for text in texts])
            rows = classifier.class_logits(classifier.logits(encoded)).double().softmax(1)
        self.budget.record_call(sum(map(len, encoded["input_ids"])))
        return [decision_from(row, classifier.outputs.columns) for row in rows.cpu().numpy()]

    def telling_words(self, target: int) -> list[str]:
        return [self.task.names[target]] if self._classifier.claims else []

    def hints(self, text: str, spans: Sequence[tuple[int, int]], target: int) -> list[Hint] | None:
        if not self._classifier.tokenizer.is_fast:
            return None
        self.budget.check()
        encoded = self._classifier.encode([self.task.fill(text)], return_offsets_mapping=True)
        offsets = self._offsets(text, encoded)
        if (found := self._gradient(encoded, target)) is None:
            return None
        self.budget.spend(1)
        vectors, gradient = (part[: len(offsets)] for part in found)
        places = [tokens_within(offsets, *span) for span in spans]
        norms = gradient.norm(dim=-1).tolist()
        weights = [max((norms[i] for i in own), default=0.0) for own in places]
        weightiest = sorted(range(len(spans)), key=lambda i: -weights[i])[:_SUGGESTED_FOR]
        return [
            Hint(weight, self._neighbours(vectors[own].mean(0), gradient[own].sum(0)))
            if index in weightiest and own
            else Hint(weight)
            for index, (weight, own) in enumerate(zip(weights, places, strict=True))
        ]

    def _offsets(self, text: str, encoded: Any) -> list[tuple[int, int]]:
        """Where each token of the first row stands in the input. Other tokens stand nowhere."""
        starts = {0: -self.task.prompt.index("{input}")}
        if JOINT in text:
            starts[1] = text.index(JOINT) + 1
        own = zip(encoded.sequence_ids(0), encoded.pop("offset_mapping")[0], strict=True)
        limits = {0: starts.get(1, len(text)), 1: len(text)}
        return [
            (a + starts[side], b + starts[side])
            if side in starts and a + starts[side] < limits[side]
            else (0, 0)
            for side, (a, b) in own
        ]

    def _gradient(self, encoded: Any, target: int) -> tuple[Tensor, Tensor] | None:
        """The first row's embeddings, and the gradient there of the target's log-odds."""
        classifier, seen = self._classifier, list[Tensor]()

        def watch(layer: Any, given: Any, vectors: Tensor) -> Tensor:
            seen.append(vectors.detach().requires_grad_())
            return seen[-1]

        encoder = classifier.module.base_model
        encoder = encoder.get_encoder() if classifier.module.config.is_encoder_decoder else encoder
        with encoder.get_input_embeddings().register_forward_hook(watch), torch.enable_grad():
            logits = classifier.class_logits(classifier.logits(encoded))[0]
            column = classifier.outputs.columns[target]
            rivals = torch.cat([logits[:column], logits[column + 1 :]])
            odds = logits[column] - rivals.logsumexp(0)
        self.budget.record_call(sum(map(len, encoded["input_ids"])))
        try:
            gradients = torch.autograd.grad(odds, seen, allow_unused=True)
        except RuntimeError:  # As in a quantised model.
            return None
        # Under zero-shot labels, every row begins with the same text.
        length = min(map(len, encoded["input_ids"]))
        rows = [g[:, :length].sum(0) for g in gradients if g is not None and g.shape[1] >= length]
        return (
            (seen[0][0].detach().float(), torch.stack(rows).sum(0).float().nan_to_num(0, 0, 0))
            if rows
            else None
        )

    def _neighbours(self, vector: Tensor, gradient: Tensor) -> list[str]:
        words, rows, directions = self._classifier.words
        if not words:
            return []
        near = (directions @ (vector - rows.mean(0))).topk(min(_NEIGHBOURS, len(words))).indices
        best = (rows[near] @ gradient).argsort(descending=True)[:_SUGGESTED]
        return [words[index] for index in near[best].tolist()]
