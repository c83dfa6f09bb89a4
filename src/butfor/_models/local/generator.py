"""Samples from a Hugging Face model on this machine."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING, Annotated, Any

from annotated_types import Ge

from butfor._core.errors import (
    ButforError,
    InputError,
    ModelError,
    first_line,
)
from butfor._core.spans import shared_length
from butfor._core.validation import (
    NonNegativeFloat,
    PositiveInt,
    Probability,
    validate,
)
from butfor._models.generator import Draw, Generator, Output, Reply, as_request
from butfor._models.local import chat_tokens
from butfor._models.local.loading import context_length, frozen
from butfor._models.local.pretrained import Pretrained
from butfor._models.local.sampling.decoding import Decoding

if TYPE_CHECKING:
    from butfor._models.local.sampling.token_tree import TokenTree

# Every node of a token tree is masked against every other, so a large tree wastes attention.
_TREE_NODES = 4096
_FEWEST_ROWS = 16


@dataclass(frozen=True)
class _Row:
    position: int
    seed: int
    tokens: tuple[int, ...]
    decoding: Decoding
    stops: tuple[str, ...]


class HuggingFaceGenerator(Generator):
    """A local model, by name, folder or object. A name is loaded on first use.

    Each decoding setting left as None comes from the logged request being explained, if any, then
    from the model's generation config, then from the defaults of `generate`. The model always
    samples, unless `temperature` is 0. Text goes through the chat template where there is one,
    unless `chat` is False. `system` is a fixed message in front of every prompt.
    """

    def __init__(
        self,
        name_or_model: Any,
        *,
        tokenizer: Any = None,
        system: str | None = None,
        chat: bool | None = None,
        max_new_tokens: int | None = None,
        temperature: float | None = None,
        top_k: int | None = None,
        top_p: float | None = None,
        batch_size: int = 128,
        device: str | None = None,
        dtype: Any = None,
    ) -> None:
        validate("batch_size", batch_size, PositiveInt)
        self._given: dict[str, Any] = {
            "max_new_tokens": max_new_tokens,
            "temperature": temperature,
            "top_k": top_k,
            "top_p": top_p,
        }
        _check_decoding(self._given)
        self._pretrained = Pretrained(name_or_model, tokenizer, None, device, dtype)
        self._system, self._chat, self._batch_size = system, chat, batch_size
        self._tree: TokenTree | None = None

    def _settings(self) -> dict[str, Any]:
        given = {**self._given, "system": self._system, "chat": self._chat}
        return {"model": self._pretrained.name} | {k: v for k, v in given.items() if v is not None}

    def _identity(self) -> object:
        config = self._pretrained.model.generation_config.to_diff_dict()
        config.pop("transformers_version", None)
        template = getattr(self._pretrained.tokenizer, "chat_template", None)
        return [self._pretrained.fingerprint(), config, template]

    def _most_tokens(self, prompt: Any) -> tuple[int, int]:
        (row,) = self._rows([Draw(prompt, 0)])
        return len(row.tokens), row.decoding.max_new_tokens

    def _release(self) -> None:
        self._tree = None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_tree": None}

    def _sample(self, draws: Sequence[Draw]) -> Iterator[Reply]:
        for batch in self._batches(self._rows(draws)):
            generated = self._generate(batch)
            outputs = {
                row.position: Output.of(self._decode(tokens, row.stops))
                for row, tokens in zip(batch, generated, strict=True)
            }
            read = sum(map(len, {row.tokens for row in batch}))
            yield Reply(outputs, read + sum(map(len, generated)))

    def _rows(self, draws: Sequence[Draw]) -> Iterator[_Row]:
        tokenizer = self._pretrained.tokenizer
        has_template = bool(getattr(tokenizer, "chat_template", None))
        chat = has_template if self._chat is None else self._chat
        for _, run in groupby(enumerate(draws), key=lambda item: id(item[1].prompt)):
            numbered = list(run)
            request = as_request(numbered[0][1].prompt, chat=chat, system=self._system)
            tokens, decoding = chat_tokens.encode(tokenizer, request), self._decoding(request)
            self._check_fits(len(tokens), decoding.max_new_tokens)
            stop = request.get("stop") or ()
            stops = (stop,) if isinstance(stop, str) else tuple(stop)
            yield from (_Row(at, draw.seed, tokens, decoding, stops) for at, draw in numbered)

    def _decoding(self, request: Mapping[str, Any]) -> Decoding:
        config = self._pretrained.model.generation_config
        limit = request.get("max_completion_tokens") or request.get("max_tokens")
        logged = {**request, "max_new_tokens": limit}
        _check_decoding(logged)
        ends = config.eos_token_id
        ends = self._pretrained.tokenizer.eos_token_id if ends is None else ends
        ends = ends if isinstance(ends, list | tuple) else [] if ends is None else [ends]
        decoding = Decoding(64, 1.0, 50, 1.0, 0.0, 1.0, tuple(ends))
        names = (*self._given, "min_p", "repetition_penalty")
        for source in (vars(config), logged, self._given):
            chosen = {name: source[name] for name in names if source.get(name) is not None}
            decoding = dataclasses.replace(decoding, **chosen)
        return decoding

    def _check_fits(self, length: int, new: int) -> None:
        model = self._pretrained.model
        limit = context_length(model)
        if limit and length + (0 if model.config.is_encoder_decoder else new) > limit:
            raise InputError(
                f"The prompt has {length:,} tokens and up to {new:,} follow, but the context of "
                f"'{self._pretrained.name}' holds {limit:,}. Shorten the prompt or the output."
            )

    def _uses_tree(self, row: _Row) -> bool:
        from butfor._models.local.sampling import fallback, token_tree

        model = self._pretrained.model
        length = len(row.tokens) + row.decoding.max_new_tokens
        return token_tree.supports(model, length) and not fallback.is_needed(
            model.generation_config
        )

    def _batches(self, rows: Iterator[_Row]) -> Iterator[list[_Row]]:
        """Rows that can run together: the same decoding, and for `generate` the same length."""
        groups: dict[object, list[_Row]] = {}
        for row in rows:
            length = None if self._uses_tree(row) else len(row.tokens)
            groups.setdefault((row.decoding, length), []).append(row)
        for group in groups.values():
            batch: list[_Row] = []
            for row in group:
                if batch and not self._has_room(batch, row):
                    yield batch
                    batch = []
                batch.append(row)
            yield batch

    def _has_room(self, batch: list[_Row], row: _Row) -> bool:
        if len(batch) >= self._batch_size:
            return False
        if row.tokens is batch[-1].tokens and len(batch) < _FEWEST_ROWS:
            return True
        first = batch[0].tokens
        prompts = {other.tokens for other in (*batch, row)}
        branching = sum(len(tokens) - shared_length(tokens, first) for tokens in prompts)
        written = max(0, len(batch) + 1 - _FEWEST_ROWS) * row.decoding.max_new_tokens
        return branching + written <= _TREE_NODES

    def _generate(self, batch: list[_Row]) -> list[tuple[int, ...]]:
        import torch

        from butfor._models.local.sampling import fallback, token_tree

        model = self._pretrained.model
        arguments = [row.tokens for row in batch], [row.seed for row in batch], batch[0].decoding
        try:
            with frozen(model), torch.no_grad():
                if not self._uses_tree(batch[0]):
                    return fallback.sample(model, self._pretrained.tokenizer, *arguments)
                self._tree = self._tree or token_tree.TokenTree(model)
                return self._tree.sample(*arguments)
        except ButforError:
            raise
        except Exception as error:
            name = self._pretrained.name
            raise ModelError(f"Model '{name}' raised {first_line(error)}") from error

    def _decode(self, tokens: tuple[int, ...], stops: tuple[str, ...]) -> str:
        text = str(self._pretrained.tokenizer.decode(list(tokens), skip_special_tokens=True))
        return text[: min((text.index(stop) for stop in stops if stop in text), default=None)]


def _check_decoding(settings: Mapping[str, Any]) -> None:
    validate("temperature", settings.get("temperature"), NonNegativeFloat | None)
    validate("top_p", settings.get("top_p"), Probability | None)
    for name, least in (("max_new_tokens", 1), ("top_k", 0)):
        if settings.get(name) is not None:
            validate(name, settings[name], Annotated[int, Ge(least)])
