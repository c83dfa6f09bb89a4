"""The generator for a model on a server, and the cost of a run."""

from collections.abc import Iterable
from typing import Any

import butfor
from butfor._core.costs import Cost
from butfor._core.errors import InputError, check_choice


def hosted_generator(
    model: str, base_url: str | None, api: str | None, header: list[str] | None, **settings: Any
) -> Any:
    check_choice("api", api or "chat", ("chat", "responses", "anthropic"))
    settings["headers"] = dict(map(_header, header or ()))
    if api != "anthropic":
        return butfor.OpenAIGenerator(model, base_url, api=api or "chat", **settings)
    if settings.pop("chat", True) is False:
        raise InputError("Anthropic's API cannot continue a text. Omit --no-chat.")
    return butfor.AnthropicGenerator(model, base_url, **settings)


def _header(given: str) -> tuple[str, str]:
    name, colon, value = (piece.strip() for piece in given.partition(":"))
    if not (name and colon):
        raise InputError("--header takes NAME:VALUE, such as 'X-Team: support'.")
    return name, value


def costs_of(explainer: Any, inputs: Iterable[Any], **options: Any) -> list[Cost]:
    """Of each usable input."""
    costs, faults = [], []
    for given in inputs:
        try:
            costs.append(explainer.most_cost(given, **options))
        except InputError as error:  # It will fail alone, and cost nothing.
            faults.append(error)
    if not costs:
        raise faults[0]
    return costs
