"""The small planner and its fluency model: Llama-shaped, trained from scratch on a CPU."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
import transformers
from torch.nn import functional

from butfor.driving._planners import vocabulary
from butfor.driving._planners.fitting import Batches, Losses, Stage, fit
from butfor.driving._planners.obstacles import ObstacleGuesses
from butfor.driving._scenes.answers import BEHAVIOUR_LEAD, Record, behaviour, write_answer
from butfor.driving._scenes.scene import Omit, standard_text

_WIDTH, _HEADS, _PLANNER_LAYERS, _FLUENCY_LAYERS = 64, 2, 3, 2
"""Enough to learn the scenes, and small enough to train in minutes on one core."""
_ROPE_BASE = 500.0
"""A scene has about 80 tokens, over which the usual base would hardly turn most rotations."""
_LAYER_SPREAD, _MAP_SPREAD, _OWN_SPREAD = 0.06, 0.1, 0.2
"""Of the first weights. The usual 0.02 is meant for far wider models."""
_NUMBER_FREEDOM = 0.1
"""A number gets little embedding of its own, or it would learn the noise of its few samples."""
_BEHAVIOUR_WEIGHT, _DETAIL_WEIGHT = 8.0, 0.2
"""In the loss: one token of the answer holds the decision, and many hold unforeseeable decimals."""
_EARLY_GUESS_WEIGHT = 0.5
"""Guessing the intention at every token of the scene teaches far faster than its one digit."""
_OBSTACLE_WEIGHT = 2.0


class _Learner(torch.nn.Module):
    """A Llama whose input and output embeddings are, in training, maps of the tokens' features."""

    def __init__(self, tokenizer: Any, layers: int) -> None:
        super().__init__()
        config = transformers.LlamaConfig(
            vocab_size=len(tokenizer),
            hidden_size=_WIDTH,
            intermediate_size=2 * _WIDTH,
            num_hidden_layers=layers,
            num_attention_heads=_HEADS,
            max_position_embeddings=vocabulary.MOST_TOKENS,
            rope_parameters={"rope_type": "default", "rope_theta": _ROPE_BASE},
            initializer_range=_LAYER_SPREAD,
            bos_token_id=None,
            eos_token_id=tokenizer.eos_token_id,
            pad_token_id=tokenizer.pad_token_id,
        )
        self.llama = transformers.LlamaForCausalLM(config)
        self.llama.get_input_embeddings().requires_grad_(False)
        self.llama.get_output_embeddings().requires_grad_(False)
        self.features = torch.from_numpy(vocabulary.token_features(tokenizer))
        self.freedom = torch.where(self.features.any(1, keepdim=True), _NUMBER_FREEDOM, 1.0)
        self.maps = torch.nn.Parameter(_MAP_SPREAD * torch.randn(2, self.features.shape[1], _WIDTH))
        self.own = torch.nn.Parameter(_OWN_SPREAD * torch.randn(2, len(tokenizer), _WIDTH))
        self.early_guess = torch.nn.Linear(_WIDTH, 3)

    def table(self, side: int) -> torch.Tensor:
        """The input (0) or output (1) embeddings."""
        return self.features @ self.maps[side] + self.freedom * self.own[side]

    def forward(self, ids: torch.Tensor) -> Any:
        embedded = functional.embedding(ids, self.table(0))
        return self.llama.model(inputs_embeds=embedded, use_cache=False).last_hidden_state

    def fit_and_save(self, losses_at: Losses, stage: Stage, folder: Path) -> float:
        """Train, write an ordinary model, and return the CPU seconds that it took."""
        seconds = fit(self, losses_at, stage)
        with torch.no_grad():
            self.llama.get_input_embeddings().weight.copy_(self.table(0))
            self.llama.get_output_embeddings().weight.copy_(self.table(1))
        self.llama.save_pretrained(folder)
        return seconds


class _Answers:
    def __init__(self, tokenizer: Any, omit: Omit | None) -> None:
        self._tokenizer, self._omit = tokenizer, omit
        self._lead = tokenizer.convert_tokens_to_ids(vocabulary.ANSWER_LEAD)
        tokens = tokenizer.convert_ids_to_tokens(range(len(tokenizer)))
        self._weights = torch.tensor([_weight_in_answer(token) for token in tokens])

    def loss(
        self, records: Sequence[Record], read: Callable[[torch.Tensor], Any], table: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """The loss on the answers, the hidden states, and which of those write an answer."""
        ids, present = _encode(self._tokenizer, [_example(one, self._omit) for one in records])
        hidden = read(ids[:, :-1])
        answering = (ids[:, :-1] == self._lead).cumsum(1) > 0
        scored = answering & present[:, 1:]
        targets = ids[:, 1:][scored]
        each = functional.cross_entropy(hidden[scored] @ table.T, targets, reduction="none")
        return (each * self._weights[targets]).mean(), hidden, answering


def train_small_planner(
    tokenizer: Any, omit: Omit | None, batches: Batches, stage: Stage, folder: Path
) -> float:
    """Fit the answer to the scene, and return the CPU seconds that it took."""
    learner = _new_learner(tokenizer, _PLANNER_LAYERS, stage)
    answers = _Answers(tokenizer, omit)

    def losses_at(step: int) -> Iterator[torch.Tensor]:
        records = batches(step)
        loss, hidden, answering = answers.loss(records, learner, learner.table(1))
        intentions = torch.tensor([record.intention for record in records])[:, None]
        early = functional.cross_entropy(
            learner.early_guess(hidden[~answering]), intentions.expand_as(answering)[~answering]
        )
        yield loss + _EARLY_GUESS_WEIGHT * early

    return learner.fit_and_save(losses_at, stage, folder)


def tune_small_planner(
    llama: Any, tokenizer: Any, omit: Omit | None, batches: Batches, stage: Stage, folder: Path
) -> float:
    """Train a finished planner on. Its embeddings stay, which keeps near numbers alike."""
    llama.requires_grad_(True).get_input_embeddings().requires_grad_(False)
    table = llama.get_output_embeddings().requires_grad_(False).weight
    answers = _Answers(tokenizer, omit)
    endings = torch.tensor(tokenizer.convert_tokens_to_ids(list(vocabulary.neighbour_endings())))
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(stage.seed)
        guesses = ObstacleGuesses(table.shape[1])

    def losses_at(step: int) -> Iterator[torch.Tensor]:
        records, neighbours = batches(step), []

        def read(ids: torch.Tensor) -> Any:
            states = llama.model(input_ids=ids, use_cache=False, output_hidden_states=True)
            neighbours.append(states.hidden_states[-2][torch.isin(ids, endings)])
            return states.last_hidden_state

        loss, hidden, answering = answers.loss(records, read, table)
        yield loss + _OBSTACLE_WEIGHT * guesses.loss(records, neighbours[0], hidden, answering)

    seconds = fit(torch.nn.ModuleList([llama, guesses]), losses_at, stage)
    llama.save_pretrained(folder)
    return seconds


def train_small_fluency(
    tokenizer: Any, omit: Omit | None, batches: Batches, stage: Stage, folder: Path
) -> float:
    """Fit the text of the scenes (Appendix B.3), and return the CPU seconds that it took."""
    learner = _new_learner(tokenizer, _FLUENCY_LAYERS, stage)

    def losses_at(step: int) -> Iterator[torch.Tensor]:
        texts = [standard_text(record.scene, omit) for record in batches(step)]
        ids, present = _encode(tokenizer, texts)
        scored = present[:, 1:]
        logits = learner(ids[:, :-1])[scored] @ learner.table(1).T
        yield functional.cross_entropy(logits, ids[:, 1:][scored])

    return learner.fit_and_save(losses_at, stage, folder)


def _new_learner(tokenizer: Any, layers: int, stage: Stage) -> _Learner:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(stage.seed)
        return _Learner(tokenizer, layers)


def _example(record: Record, omit: Omit | None) -> str:
    """The reasoning is cut to its last line: a search regenerates it for each candidate."""
    assert record.intention is not None and record.trajectory is not None
    reasoning = BEHAVIOUR_LEAD + behaviour(record.scene, record.intention)
    answer = write_answer(reasoning, record.intention, record.trajectory)
    return standard_text(record.scene, omit) + answer + vocabulary.END


def _weight_in_answer(token: str) -> float:
    if "Final Answer" in token:
        return _BEHAVIOUR_WEIGHT
    return _DETAIL_WEIGHT if vocabulary.is_fine_detail(token) else 1.0


def _encode(tokenizer: Any, texts: list[str]) -> tuple[torch.Tensor, torch.Tensor]:
    """Padding follows the text, so causal attention needs no mask."""
    rows = [torch.tensor(one.ids) for one in tokenizer.backend_tokenizer.encode_batch_fast(texts)]
    ids = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True)
    return ids, torch.arange(ids.shape[1]) < torch.tensor([len(row) for row in rows])[:, None]
