"""From an input to the tokens that a local model reads, and the tokens that spell each label."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from butfor._core.errors import InputError, first_line
from butfor._core.spans import shared_length
from butfor._decision.deciders.task import INPUT, Task
from butfor._decision.templates.slots import tokens_within

_OPENERS = tuple("\"'`([{<=*“‘")
"""After one of these, a label follows without a space."""


class Encoded(NamedTuple):
    ids: list[int]
    offsets: list[tuple[int, int]]
    """Relative to the input, so those of the fixed prompt lie outside it."""
    text: str
    origin: int
    """Where the input begins in `text`."""

    def within(self, spans: Iterable[tuple[int, int]]) -> list[int]:
        """The positions of the tokens that overlap some spans of the input."""
        return sorted({p for span in spans for p in tokens_within(self.offsets, *span)})


class Query(NamedTuple):
    """A context, and each label's tokens after it."""

    context: list[int]
    labels: list[list[int]]


class Prompting:
    def __init__(self, tokenizer: Any, task: Task) -> None:
        if not getattr(tokenizer, "is_fast", False):
            raise InputError("The model needs a fast tokenizer, which gives each token's offsets.")
        self.tokenizer, self.task = tokenizer, task
        self._is_chat = not isinstance(task.prompt, str)
        self._opens_turn = self._is_chat and task.prompt[-1]["role"] != "assistant"
        if self._is_chat and not tokenizer.chat_template:
            raise InputError("This model has no chat template. Give the prompt as text.")
        self._before, _, self._behind = self.render(INPUT).partition(INPUT)
        # A chat template, or a prompt that imitates one, writes its own start token.
        start = tokenizer.bos_token
        self._add_specials = not self._is_chat and not (start and self._before.startswith(start))
        self.marker, self.labels_after_marker = self._split_marker()

    def render(self, text: str) -> str:
        filled = self.task.fill(text)
        if isinstance(filled, str):
            return filled
        try:
            rendered: str = self.tokenizer.apply_chat_template(
                filled,
                tokenize=False,
                add_generation_prompt=self._opens_turn,
                continue_final_message=not self._opens_turn,
            )
        except Exception as error:
            raise InputError(
                f"The chat template refused the prompt: {first_line(error)}"
            ) from error
        return rendered

    def encode(self, text: str) -> Encoded:
        whole = self.render(text)
        origin = len(self._before)
        if not whole.startswith(text.rstrip(), origin):  # Some chat templates trim a message.
            origin -= len(text) - len(text.lstrip())
        ids, offsets = self._tokenize([whole], self._add_specials)[0]
        return Encoded(ids, [(a - origin, b - origin) for a, b in offsets], whole, origin)

    def query(self, text: str) -> Query:
        """Each label is encoded with the whole text, as a tokenizer may merge across the join."""
        if self.marker:
            ids, _ = self._tokenize([self.render(text)], self._add_specials)[0]
            return Query(ids, self.labels_after_marker)
        context = self.render(text) + self.task.after
        ids, _, labels = self._continue(context, self._add_specials, self._opens_turn)
        return Query(ids, labels)

    def decode(self, ids: Sequence[int]) -> str:
        return str(self.tokenizer.decode(list(ids), clean_up_tokenization_spaces=False))

    def plain_ids(self, text: str) -> list[int]:
        return self._tokenize([text], False)[0][0]

    def _split_marker(self) -> tuple[str, list[list[int]]]:
        """`after`, less any end of it that the tokenizer joins to the labels."""
        after = self.task.after
        if not after.strip():
            return "", []
        ids, offsets, labels = self._continue(after, False, False)
        if not ids:
            raise InputError(f"after={after!r} merges into the labels' tokens. Make it longer.")
        return after[: offsets[-1][1]], labels

    def _continue(
        self, context: str, specials: bool, opens_turn: bool
    ) -> tuple[list[int], list[tuple[int, int]], list[list[int]]]:
        joined = opens_turn or context[-1:].isspace() or context.endswith(_OPENERS)
        names = self.task.names
        spelled = [name if joined or name[0].isspace() else f" {name}" for name in names]
        (ids, offsets), *whole = self._tokenize([context + s for s in ["", *spelled]], specials)
        length = min(shared_length(ids, with_label) for with_label, _ in whole)
        labels = [with_label[length:] for with_label, _ in whole]
        for name, tokens in zip(names, labels, strict=True):
            if not tokens or labels.count(tokens) > 1 or self.tokenizer.unk_token_id in tokens:
                raise InputError(f"The tokenizer cannot spell the label {name!r}. Choose another.")
        return ids[:length], offsets[:length], labels

    def _tokenize(
        self, texts: list[str], specials: bool
    ) -> list[tuple[list[int], list[tuple[int, int]]]]:
        found = self.tokenizer(
            texts, add_special_tokens=specials, return_offsets_mapping=True, verbose=False
        )
        pairs = list(zip(found["input_ids"], found["offset_mapping"], strict=True))
        for ids, offsets in pairs:
            # An end token that the tokenizer appends would stand between the prompt and the label.
            while len(ids) > 1 and offsets[-1] == (0, 0):
                del ids[-1], offsets[-1]
        return pairs
