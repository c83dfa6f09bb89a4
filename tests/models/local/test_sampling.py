"""The token tree and the fallback, against the model's own `generate`."""

from collections import Counter

import numpy as np
import pytest
import torch
import transformers
from scipy.stats import chi2_contingency

from butfor._models.generator import generator_backend
from butfor._models.local.sampling import shortcuts
from butfor._models.local.sampling.decoding import Decoding, next_token_weights
from butfor._models.local.sampling.token_tree import ARCHITECTURES
from butfor._models.requests import Draw
from tests.models import tiny_models
from tests.models.local.calls import PROMPTS, SHORT, greedy, local, sample
from tests.models.tiny_models import stock_outputs


def watch(model):
    """The shape of the token ids in each call of the model."""
    shapes = []
    embeddings = model.get_input_embeddings()
    embeddings.register_forward_hook(lambda module, ids, out: shapes.append(tuple(ids[0].shape)))
    return shapes


@pytest.mark.parametrize("architecture", sorted(ARCHITECTURES))
def test_the_token_tree_matches_generate(architecture):
    model = tiny_models.model(architecture, tie_word_embeddings=False)
    expected = greedy(model, PROMPTS)
    model.generate = None
    assert sample(local(model, temperature=0), PROMPTS) == expected
    assert len(set(expected)) > 3


@pytest.mark.parametrize("architecture", sorted(ARCHITECTURES))
def test_a_large_batchs_shortcuts_change_no_sample(architecture, monkeypatch):
    taken = set()

    def noting(owner, name):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a, **k: taken.add(name) or real(*a, **k))

    model, prompts = tiny_models.model(architecture), [SHORT] * 48 + ["t"] * 48
    expected = sample(local(model, temperature=2, batch_size=4), prompts)
    noting(shortcuts.Shortcuts, "_attention")
    noting(shortcuts, "_in_slices")
    monkeypatch.setattr(shortcuts, "_OUTPUTS", 7)
    monkeypatch.setattr(shortcuts, "_WIDE", 1)
    assert sample(local(model, temperature=2), prompts) == expected
    assert len(set(expected)) > 20
    assert "_attention" in taken
    assert "_in_slices" in taken or model.get_output_embeddings().bias is not None


@pytest.mark.parametrize(
    "make",
    [
        lambda: tiny_models.model("opt", ffn_dim=32, word_embed_proj_dim=32, init_std=0.3),
        lambda: tiny_models.model("mistral", sliding_window=4),
        lambda: tiny_models.model(
            "t5",
            transformers.AutoModelForSeq2SeqLM,
            num_decoder_layers=2,
            decoder_start_token_id=0,
            initializer_factor=3.0,
        ),
    ],
    ids=["another architecture", "sliding window", "encoder and decoder"],
)
def test_other_models_fall_back_to_generate(make):
    model = make()
    expected = greedy(model, PROMPTS)
    assert sample(local(model, temperature=0), PROMPTS) == expected
    assert len(set(expected) - {None}) > 1


def test_an_adapter_is_sampled_with_its_base():
    from peft import LoraConfig, get_peft_model

    config = LoraConfig(target_modules=["v_proj"], init_lora_weights=False, task_type="CAUSAL_LM")
    with torch.random.fork_rng():
        torch.manual_seed(0)
        model = get_peft_model(tiny_models.model(), config).eval()
    expected = greedy(model.base_model.model, PROMPTS)
    unadapted = greedy(tiny_models.model(), PROMPTS)
    assert sample(local(model, temperature=0), PROMPTS) == expected != unadapted


@pytest.mark.parametrize("rule", [{}, {"typical_p": 0.8}], ids=["token tree", "fallback"])
def test_samples_have_the_distribution_of_generate(rule):
    model, count = tiny_models.model(), 3000
    model.generation_config.update(do_sample=True, **rule)
    decoding = {"max_new_tokens": 3, "temperature": 0.8, "top_k": 4, "top_p": 0.9}
    theirs = Counter(stock_outputs(model, SHORT, num_return_sequences=count, **decoding))

    def agreement(**change):
        ours = Counter(sample(local(model, **{**decoding, **change}), [SHORT] * count))
        texts = [text for text in theirs | ours if theirs[text] + ours[text] >= 10]
        return chi2_contingency([[side[text] for text in texts] for side in (theirs, ours)]).pvalue

    assert agreement() > 0.01
    assert agreement(temperature=1.0) < 1e-4


@pytest.mark.parametrize(
    ("top_k", "top_p", "min_p"), [(0, 1, 0), (50, 1, 0), (0, 0.9, 0), (20, 0.5, 0), (0, 0.99, 0.1)]
)
def test_the_cheap_filters_give_the_probabilities_of_the_stock_ones(top_k, top_p, min_p):
    logits = np.random.default_rng(0).normal(0, 2, 5000).astype(np.float32)
    scores = torch.tensor(logits[None]) / 0.7
    for warper in (
        transformers.TopKLogitsWarper(top_k or 5000),
        transformers.TopPLogitsWarper(top_p),
        transformers.MinPLogitsWarper(min_p),
    ):
        scores = warper(None, scores)
    tokens, weights = next_token_weights(logits, Decoding(1, 0.7, top_k, top_p, min_p, 1, ()))
    ours = np.bincount(tokens, weights / weights.sum(), minlength=5000)
    np.testing.assert_allclose(ours, scores.softmax(-1)[0], rtol=1e-4)


@pytest.mark.parametrize("temperature", [0, 1])
@pytest.mark.parametrize("architecture", ["gpt2", "bloom"])
def test_outputs_do_not_depend_on_the_batch_or_its_order(architecture, temperature):
    model, seeds = tiny_models.model(architecture), list(range(len(PROMPTS)))
    alone = sample(local(model, temperature=temperature, batch_size=1), PROMPTS)
    together = local(model, temperature=temperature, batch_size=8)
    assert len(set(alone) - {None}) > 1
    assert sample(together, PROMPTS) == alone
    assert sample(together, PROMPTS[::-1], seeds[::-1]) == alone[::-1]


@pytest.mark.parametrize(("architecture", "count"), [("llama", 2000), ("bloom", 200)])
def test_no_call_exceeds_the_batch_size(architecture, count):
    model = tiny_models.model(architecture, num_hidden_layers=1)
    shapes = watch(model)
    prompts = [" ".join(tiny_models.WORDS[4 + int(d)] for d in f"{n:04}") for n in range(count)]
    generator = local(model, max_new_tokens=2, batch_size=4)
    replies = list(generator_backend(generator).sample([Draw(prompt, 0) for prompt in prompts]))
    assert [len(reply.outputs) for reply in replies] == [4] * (count // 4)
    assert max(rows for rows, _ in shapes) <= 4
    assert max(rows * length for rows, length in shapes) <= 4 * 4


def test_a_prefix_is_computed_once_within_a_batch_and_across_batches():
    model, prefix = tiny_models.model(), " ".join("abcdefghij" * 30)
    prompts = [f"{prefix} k l"] * 10 + [f"{prefix} m n"] * 10
    expected = [stock_outputs(model, p, max_new_tokens=1)[0] for p in (prompts[0], f"{prefix} o")]
    shapes, generator = watch(model), local(model, max_new_tokens=1, temperature=0)
    assert all(expected) and sample(generator, prompts)[0] == expected[0]
    assert sum(length for _, length in shapes) == 300 + 2 + 2
    shapes.clear()
    assert sample(generator, [f"{prefix} o"]) == [expected[1]]
    assert shapes == [(1, 1)]
