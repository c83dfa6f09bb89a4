"""Samples from a Hugging Face model on this machine."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from butfor._core.deadlines import check_time
from butfor._core.errors import InputError, ModelError
from butfor._core.validation import PositiveInt, validate
from butfor._models.errors import reported_as
from butfor._models.generator import Generator, GeneratorBackend
from butfor._models.local import chat_tokens
from butfor._models.local.loading import context_length, frozen
from butfor._models.local.pretrained import Pretrained
from butfor._models.local.sampling.decoding import Decoding, EncodedDraw, TokenIds
from butfor._models.requests import Draw, Output, Reply, Request, by_prompt

_OPTIONS = {name: kind for name, kind in Decoding.__annotations__.items() if name != "end_tokens"}


class HuggingFaceGenerator(Generator):
    """A language model on this machine. It needs the `llm` extra.

    Hand it to an explainer, or call it as `generator(prompt, seed=0)` for one output, which is
    None if the model wrote nothing. It always samples, unless `temperature` is 0. A decoding
    setting left as None comes from the logged request that is being explained, if any, then from
    the model's generation config, and then from the defaults of `generate`.

    Args:
        name_or_model: A Hugging Face name or a folder, which is loaded on first use, or a loaded
            model, which is never moved, cast or changed.
        tokenizer: A name, folder or object. By default it is the one saved with the model.
        system: A fixed system message in front of every prompt.
        chat: Whether text goes through the chat template, or is continued. By default the
            template is used if there is one.
        max_new_tokens: The longest output. It is 64 if nothing else sets it.
        temperature: The sampling temperature; 0 is greedy.
        top_k: Sample among this many of the likeliest tokens; 0 keeps them all.
        top_p: Sample among the likeliest tokens that hold this much probability.
        batch_size: The most samples drawn at once. Lower it if memory is short.
        device: Where to load the model. By default it is a GPU if there is one.
        dtype: "float32", "bfloat16", "float16", "auto" or a torch dtype. By default it is float32
            on a CPU, and the stored precision on a GPU.

    Raises:
        InputError: An argument is out of range, or `name_or_model` is neither a name nor a model.
            A model that cannot be loaded raises `ModelError` on first use.

    Example:
        >>> from butfor import HuggingFaceGenerator
        >>> name = "HuggingFaceTB/SmolLM2-135M-Instruct"
        >>> generator = HuggingFaceGenerator(name, chat=False, max_new_tokens=1, temperature=0)
        >>> generator("The capital of France is")
        ' Paris'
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
        filters = {"temperature": temperature, "top_k": top_k, "top_p": top_p}
        given = {"max_new_tokens": max_new_tokens, **filters, "system": system, "chat": chat}
        pretrained = Pretrained(name_or_model, tokenizer, None, device, dtype)
        super().__init__(LocalBackend(pretrained, _checked(given), batch_size), system)


class LocalBackend(GeneratorBackend):
    def __init__(self, pretrained: Pretrained, given: Mapping[str, Any], batch_size: int) -> None:
        chosen = {name: value for name, value in given.items() if value is not None}
        self.settings = {"model": pretrained.name, **chosen}
        self._pretrained, self._batch_size = pretrained, batch_size
        self._batchers: dict[int, Any] = {}
        """By thread, since each holds what the model has read for one run."""

    def identity(self) -> object:
        model, tokenizer = self._pretrained.loaded
        config = model.generation_config.to_diff_dict()
        config.pop("transformers_version", None)
        known = [self._pretrained.fingerprint(), config, getattr(tokenizer, "chat_template", None)]
        # The weights hold every adapter, whichever of them is switched on.
        if len(getattr(model, "peft_config", ())) > 1:
            active = model.active_adapters
            known.append(active() if callable(active) else active)  # Transformers', or peft's.
        return known

    def most_tokens(self, prompt: Any) -> tuple[int, int]:
        (draw,) = self._encode([Draw(prompt, 0)])
        return len(draw.tokens), draw.decoding.max_new_tokens

    def release(self) -> None:
        self._batchers.pop(threading.get_ident(), None)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_batchers": {}}

    def sample(self, draws: Sequence[Draw]) -> Iterator[Reply]:
        model, tokenizer = self._pretrained.loaded
        # It imports torch, and loading the model says how to install that.
        from butfor._models.local.sampling.batches import Batcher

        thread = threading.get_ident()
        batcher = self._batchers.get(thread) or Batcher(model, tokenizer, self._batch_size)
        self._batchers[thread] = batcher
        for batch in batcher.batches(self._encode(draws)):
            with reported_as(ModelError, f"Model '{self._pretrained.name}'"), frozen(model):
                generated = batcher.generate(batch)
            outputs = {
                draw.position: _output(tokenizer, tokens, draw)
                for draw, tokens in zip(batch, generated, strict=True)
            }
            read = sum(map(len, {draw.tokens for draw in batch}))
            yield Reply(outputs, read + sum(map(len, generated)))

    def log_likelihoods(self, prompts: Sequence[Any], answer: str) -> Iterator[tuple[float, int]]:
        """The answer's after each prompt, at temperature 1, and the tokens that this took."""
        model, tokenizer = self._pretrained.loaded
        from butfor._models.local.likelihood import log_likelihoods

        encoded = [self._encoded(prompt)[1] for prompt in prompts]
        written = tuple(tokenizer.encode(answer, add_special_tokens=False, verbose=False))
        if not written:
            raise InputError(f"The answer {answer!r} has no token to measure.")
        self._check_room(max(map(len, encoded), default=0), len(written))
        values = log_likelihoods(model, encoded, written)
        for tokens in encoded:
            check_time()
            with reported_as(ModelError, f"Model '{self._pretrained.name}'"), frozen(model):
                value = next(values)
            yield value, len(tokens) + len(written)

    def _encoded(self, prompt: Any) -> tuple[Request, TokenIds]:
        _, tokenizer = self._pretrained.loaded
        chat = self.settings.get("chat", bool(getattr(tokenizer, "chat_template", None)))
        request = Request.of(prompt, {}, chat=chat, system=self.settings.get("system"))
        return request, chat_tokens.encode(tokenizer, request)

    def _check_room(self, length: int, new: int) -> None:
        model, _ = self._pretrained.loaded
        limit = context_length(model)
        if limit and length + (0 if model.config.is_encoder_decoder else new) > limit:
            raise InputError(
                f"The prompt has {length:,} tokens and up to {new:,} follow, but the context "
                f"of '{self._pretrained.name}' holds {limit:,}. Shorten the prompt or the output."
            )

    def _encode(self, draws: Sequence[Draw]) -> Iterator[EncodedDraw]:
        _, tokenizer = self._pretrained.loaded
        for positions in by_prompt(draws):
            request, tokens = self._encoded(draws[positions[0]].prompt)
            decoding = self._decoding(request)
            self._check_room(len(tokens), decoding.max_new_tokens)
            stop = request.options.get("stop") or ()
            stops = (stop,) if isinstance(stop, str) else tuple(stop)
            decoding = replace(decoding, end_tokens=decoding.end_tokens + _whole(tokenizer, stops))
            yield from (EncodedDraw(i, draws[i].seed, tokens, decoding, stops) for i in positions)

    def _decoding(self, request: Request) -> Decoding:
        model, tokenizer = self._pretrained.loaded
        config = model.generation_config
        typed = {"max_new_tokens": request.max_tokens, "temperature": request.temperature}
        chosen = {
            name: source[name]
            for source in (vars(config), _checked({**request.options, **typed}), self.settings)
            for name in _OPTIONS
            if source.get(name) is not None
        }
        ends = tokenizer.eos_token_id if config.eos_token_id is None else config.eos_token_id
        ends = ends if isinstance(ends, list | tuple) else [] if ends is None else [ends]
        return Decoding(**chosen, end_tokens=tuple(ends))


def _whole(tokenizer: Any, stops: tuple[str, ...]) -> TokenIds:
    """The stop texts that are one token, after which nothing needs to be written."""
    spelled = {stop: tokenizer.encode(stop, add_special_tokens=False) for stop in stops}
    return tuple(ids[0] for s, ids in spelled.items() if ids and tokenizer.decode(ids[:1]) == s)


def _output(tokenizer: Any, tokens: TokenIds, draw: EncodedDraw) -> Output:
    text = str(tokenizer.decode(list(tokens), skip_special_tokens=True))
    stop = min((text.index(s) for s in draw.stops if s in text), default=None)
    return Output.of(text[:stop], stop is None and len(tokens) >= draw.decoding.max_new_tokens)


def _checked(options: dict[str, Any]) -> dict[str, Any]:
    for name, kind in _OPTIONS.items():
        validate(name, options.get(name), kind | None)
    return options
