"""From an input to the tokens that a local model reads, and the tokens that spell each label."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from butfor._core.errors import InputError, first_line
from butfor._core.spans import shared_length
from butfor._decision.deciders.base import INPUT, Question

_OPENERS = tuple("\"'`([{<=*“‘")


class Encoded(NamedTuple):
    ids: list[int]
    offsets: list[tuple[int, int]]
    """Relative to the input, so those of the fixed prompt lie outside it."""
    text: str
    origin: int
    """Where the input begins in `text`."""


class Posed(NamedTuple):
    """A context, and each label's tokens after it."""

    context: list[int]
    labels: list[list[int]]


class Prompting:
    def __init__(self, tokenizer: Any, question: Question) -> None:
        if not getattr(tokenizer, "is_fast", False):
            raise InputError("The model needs a fast tokenizer, which gives each token's offsets.")
        self.tokenizer, self.question = tokenizer, question
        self._is_chat = not isinstance(question.prompt, str)
        if self._is_chat and not tokenizer.chat_template:
            raise InputError("This model has no chat template. Give the prompt as text.")
        self._before, _, self._behind = self.render(INPUT).partition(INPUT)
        # A chat template, or a prompt that imitates one, writes its own start token.
        start = tokenizer.bos_token
        self._add_specials = not self._is_chat and not (start and self._before.startswith(start))
        self.marker, self.labels_after_marker = self._split_marker()

    def render(self, text: str) -> str:
        filled = self.question.fill(text)
        if isinstance(filled, str):
            return filled
        prefilled = filled[-1]["role"] == "assistant"
        try:
            rendered: str = self.tokenizer.apply_chat_template(
                filled,
                tokenize=False,
                add_generation_prompt=not prefilled,
                continue_final_message=prefilled,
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

    def pose(self, text: str) -> Posed:
        """Each label is encoded with the whole text, as a tokenizer may merge across the join."""
        whole = self.render(text)
        if self.marker:
            return Posed(
                self._tokenize([whole], self._add_specials)[0][0], self.labels_after_marker
            )
        opens_turn = self._is_chat and self.question.prompt[-1]["role"] != "assistant"  # type: ignore[index]
        ids, _, labels = self._continue(whole + self.question.after, self._add_specials, opens_turn)
        return Posed(ids, labels)

    def decode(self, ids: Sequence[int]) -> str:
        return str(self.tokenizer.decode(list(ids), clean_up_tokenization_spaces=False))

    def plain_ids(self, text: str) -> list[int]:
        return self._tokenize([text], False)[0][0]

    def _split_marker(self) -> tuple[str, list[list[int]]]:
        """`after`, less any end of it that the tokenizer joins to the labels."""
        after = self.question.after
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
        names = [str(label) for label in self.question.labels]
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
