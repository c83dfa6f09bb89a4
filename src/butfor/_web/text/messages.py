"""What each route takes and gives.

A whole request is never taken from a client, since it can name a model, an image's address or a
server of tools. A client sends texts, and edits of the requests that the server was started with.
"""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

MOST_ANSWERS, MOST_OUTPUTS, USUAL_OUTPUTS = 20, 200, 20

_Id = Annotated[str, Field(max_length=40)]
_Text = Annotated[str, Field(max_length=200_000)]
_Count = Annotated[int, Field(ge=0, le=2**53)]
State = Literal["waiting", "running", "done", "failed", "cancelled"]


class _Request(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, use_attribute_docstrings=True)


class Message(_Request):
    role: Literal["system", "developer", "user", "assistant"]
    content: _Text


class InputRequest(_Request):
    """Give one of `input`, `text`, `messages` and `pair`."""

    input: _Id | None = None
    """One that the server holds: "1" is the first that it was started with."""
    text: _Text | None = None
    messages: Annotated[list[Message], Field(min_length=1, max_length=1000)] | None = None
    """For a prompt: chat messages."""
    pair: Annotated[list[_Text], Field(min_length=2, max_length=2)] | None = None
    """For a decision: two texts."""


class EditRequest(InputRequest):
    """An input, with the parts in `off` switched off or else with new `texts`."""

    unit: Annotated[str, Field(max_length=20)] | None = None
    """What a part is, such as "word" or "sentence". By default, as the server was started with."""
    off: Annotated[list[_Count], Field(max_length=20_000)] = []
    """The numbers of parts to mask in a prompt, or to delete from a decision's input."""
    texts: Annotated[dict[str, _Text], Field(max_length=20_000)] = {}
    """New texts, by the passage's number."""


class Amount(_Request):
    samples: _Count
    """Outputs drawn, or texts decided."""
    input_tokens: _Count = 0
    output_tokens: _Count = 0


class _Paid(InputRequest):
    agree_to: Amount | None = None
    """The most that may be spent. A model that may cost money needs the estimate's `most` here."""
    seed: _Count | None = None
    """The same seed gives the same answers, where the model is repeatable."""


class SearchRequest(_Paid):
    """An input to explain. An option that is left out is as the server was started with."""

    count: Annotated[int, Field(ge=1, le=MOST_ANSWERS)] | None = None
    """The most answers."""
    max_samples: Annotated[int, Field(ge=1)] | None = None
    """The search's budget, up to the server's own."""
    target: Annotated[str, Field(max_length=1000)] | None = None
    """For a decision: the label to reach."""


class TrialRequest(_Paid):
    """An input to put to the model."""

    beside: _Id | None = None
    """The input of which it is an edit, to compare it with."""
    samples: Annotated[int, Field(ge=1, le=MOST_OUTPUTS)] = USUAL_OUTPUTS
    """For a prompt: the outputs to draw of each."""


class ListRequest(_Request):
    q: Annotated[str, Field(max_length=200)] = ""
    start: _Count = 0


class _Reply(BaseModel):
    """Replies are built as plain data. These classes only describe them."""

    model_config = ConfigDict(use_attribute_docstrings=True)


class Stretch(_Reply):
    part: int | None
    """Its number, for `off`. None for what lies between parts, or is locked."""
    pieces: list[tuple[str, Literal["", "cause"]]]
    """Its text. "cause" marks what an answer of the input's latest search changes."""


class PassageReply(_Reply):
    label: str
    """Where it lies in the request."""
    text: str | None
    """None for a tool or an image, which can only be switched off."""
    stretches: list[Stretch]


class Outline(_Reply):
    id: str
    """For `input` and `beside`."""
    input: Any
    """As the model gets it."""
    unit: str
    passages: list[PassageReply]
    search: str | None
    """The job of its latest search."""


class Estimate(_Reply):
    most: Amount
    """A ceiling, in which a hosted model's input counts a token for each byte."""
    likely: Amount | None
    needs_agreement: bool
    notes: list[str]
    """What the figures leave out."""


class Spent(_Reply):
    samples: int
    requests: int
    """Replies from a model's server, a judge's or a rewriter's too."""
    tokens: int
    """As those replies count them."""
    seconds: float


class JobReply(_Reply):
    id: str
    action: Literal["search", "trial"]
    input: str
    state: State
    most_samples: int
    spent: Spent
    error: str | None
    result: dict[str, Any] | None
    """For a search, one line of a results file. For a trial, `before` and perhaps `after`."""
