"""A `HuggingFaceGenerator` on a tiny model, and what the model's own `generate` writes."""

import butfor
from butfor._models.generator import generator_backend
from butfor._models.requests import Draw
from tests.models import tiny_models
from tests.models.tiny_models import stock_outputs

SHORT, LONG = "a b c", " ".join("abcdefghij" * 6)


PROMPTS = [SHORT, LONG, "a b d e", "a b", LONG.replace("j", "_"), "t", SHORT]


def local(model, **options):
    options = {"max_new_tokens": 8, "tokenizer": tiny_models.tokenizer(), **options}
    return butfor.HuggingFaceGenerator(model, **options)


def sample(generator, prompts, seeds=None):
    draws = map(Draw, prompts, seeds or range(len(prompts)))
    replies = generator_backend(generator).sample(list(draws))
    outputs = {at: output for reply in replies for at, output in reply.outputs.items()}
    return [outputs[at].content for at in range(len(prompts))]


def greedy(model, prompts):
    return [stock_outputs(model, prompt, max_new_tokens=8)[0] for prompt in prompts]
