"""An `OpenAIGenerator` on the loopback server, and a search through it."""

import butfor
from tests.prompt.scripted import PROMPT, explainer


def hosted(server, **options):
    return butfor.OpenAIGenerator("model", server.url, **options)


def explain(server, prompt=PROMPT, cache=None, **options):
    return explainer(hosted(server, **options), cache=cache).explain(prompt, count=1)
