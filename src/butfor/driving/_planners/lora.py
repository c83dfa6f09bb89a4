"""LoRA tuning of any causal model, as planner and as fluency expert (Appendices B.2 and B.3)."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence

from butfor._core.errors import InputError, require
from butfor._models.local.loading import context_length
from butfor.driving._planners.fitting import Batches, Stage, fit
from butfor.driving._planners.planner import prompting
from butfor.driving._scenes.answers import Record, without_features, write_answer, write_reasoning
from butfor.driving._scenes.scene import Omit, standard_text

_RANK, _ALPHA, _DROPOUT = 64, 16, 0.1
"""The paper's."""

_Example = tuple[list[int], int]
"""Tokens, and the first of them that the loss covers."""


class Tuner:
    """Fits adapters on one base model, and leaves the base as it was after each."""

    def __init__(
        self, base: Any, tokenizer: Any, prompt: str, omit: Omit | None, batch_size: int
    ) -> None:
        self._base, self._omit = base, omit
        self._prompting, self._batch_size = prompting(tokenizer, prompt), batch_size
        self._end = [] if tokenizer.eos_token_id is None else [tokenizer.eos_token_id]

    def planner(self, batches: Batches, stage: Stage, folder: Path, adapted: Any = None) -> float:
        """The loss covers the answer alone. `adapted` is the base with an adapter to go on from."""
        model = self._with_adapter(stage) if adapted is None else adapted
        return self._tune(model, self._answer_example, batches, stage, folder)

    def fluency(self, batches: Batches, stage: Stage, folder: Path) -> float:
        """The loss covers the scene alone."""
        return self._tune(self._with_adapter(stage), self._scene_example, batches, stage, folder)

    def _with_adapter(self, stage: Stage) -> Any:
        peft = require("peft", "llm")
        config = peft.LoraConfig(
            task_type="CAUSAL_LM",
            r=_RANK,
            lora_alpha=_ALPHA,
            lora_dropout=_DROPOUT,
            target_modules="all-linear",
        )
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(stage.seed)
            return peft.get_peft_model(self._base, config)

    def _tune(
        self, model: Any, example: Any, batches: Batches, stage: Stage, folder: Path
    ) -> float:
        if self._base.device.type != "cpu" and self._base.supports_gradient_checkpointing:
            self._base.gradient_checkpointing_enable({"use_reentrant": False})

        def losses_at(step: int) -> Iterator[torch.Tensor]:
            examples = [example(record) for record in batches(step)]
            scored = sum(len(ids) - first for ids, first in examples)
            for start in range(0, len(examples), self._batch_size):
                yield self._summed_loss(model, examples[start : start + self._batch_size]) / scored

        seconds = fit(model, losses_at, stage)
        model.save_pretrained(folder, save_embedding_layers=False)
        self._base = model.unload()
        return seconds

    def _summed_loss(self, model: Any, examples: list[_Example]) -> torch.Tensor:
        longest = max(len(ids) for ids, _ in examples)
        if longest > (room := context_length(self._base) or longest):
            raise InputError(
                f"A scene with its answer takes {longest:,} tokens, and the base model reads "
                f"{room:,}. Choose a model with a longer context."
            )
        # Padding follows the text, so causal attention never sees it.
        ids = pad_sequence([torch.tensor(row) for row, _ in examples], batch_first=True)
        logits = model(input_ids=ids.to(model.device), use_cache=False).logits
        scored = torch.cat(
            [logits[i, at - 1 : len(row) - 1] for i, (row, at) in enumerate(examples)]
        )
        targets = torch.tensor([token for row, at in examples for token in row[at:]])
        return cross_entropy(scored.float(), targets.to(scored.device), reduction="sum")

    def _answer_example(self, record: Record) -> _Example:
        assert record.intention is not None and record.trajectory is not None
        reasoning = record.reasoning or write_reasoning(record.scene, record.intention)
        shown = without_features(reasoning, self._omit)
        answer = write_answer(shown, record.intention, record.trajectory)
        prompt = self._prompting.encode(standard_text(record.scene, self._omit)).ids
        return prompt + self._prompting.plain_ids(answer) + self._end, len(prompt)

    def _scene_example(self, record: Record) -> _Example:
        text = standard_text(record.scene, self._omit)
        encoded = self._prompting.encode(text)
        inside = [i for i, (a, b) in enumerate(encoded.offsets) if b > 0 and a < len(text)]
        return encoded.ids[: inside[-1] + 1], max(inside[0], 1)
