"""What a search gives back: the causes that it found, and why it stopped."""

from dataclasses import dataclass
from typing import Literal

from butfor._prompt.sampling.sampler import Sample
from butfor._prompt.text.masking import Mask
from butfor._prompt.text.prompt import Part

Ending = Literal[
    "count_reached",
    "search_complete",
    "trait_absent",
    "trait_undecided",
    "no_cause",
    "no_output",
    "budget_spent",
    "time_limit",
]


@dataclass
class Cause:
    """The parts that an explanation masks, and the samples that it rests on."""

    mask: Mask
    samples: list[Sample]
    needed: set[Part] | None = None
    """The parts shown to be needed, or None if the method does not ask."""
