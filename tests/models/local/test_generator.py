"""`HuggingFaceGenerator` against the model's own `generate`."""

import pickle
from collections import Counter

import cloudpickle
import numpy as np
import pytest
import torch
import transformers
from scipy.stats import chi2_contingency

import butfor
from butfor._models.generator import generator_backend
from butfor._models.local import chat_tokens
from butfor._models.local.sampling import shortcuts
from butfor._models.local.sampling.decoding import Decoding, next_token_weights
from butfor._models.local.sampling.token_tree import ARCHITECTURES
from butfor._models.requests import Draw, Request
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
    assert "_attention" in taken
    assert "_in_slices" in taken or model.get_output_embeddings().bias is not None


@pytest.mark.parametrize(
    "make",
    [
        lambda: tiny_models.model("opt", ffn_dim=32, word_embed_proj_dim=32, init_std=0.3),
        lambda: tiny_models.model("mistral", sliding_window=4),
        lambda: tiny_models.model(
            "t5", transformers.AutoModelForSeq2SeqLM, num_decoder_layers=2, decoder_start_token_id=0
        ),
    ],
    ids=["another architecture", "sliding window", "encoder and decoder"],
)
def test_other_models_fall_back_to_generate(make):
    model = make()
    assert sample(local(model, temperature=0), PROMPTS) == greedy(model, PROMPTS)


@pytest.mark.parametrize("rule", [{"repetition_penalty": 1.8}, {"no_repeat_ngram_size": 1}])
def test_the_models_generation_config_is_obeyed(rule):
    model, prompts = tiny_models.model(), [SHORT, "d e f", "g h", "t s"]
    plain = greedy(model, prompts)
    model.generation_config.update(**rule)
    assert sample(local(model, temperature=0), prompts) == greedy(model, prompts) != plain


def test_an_adapter_is_sampled_with_its_base():
    from peft import LoraConfig, get_peft_model

    config = LoraConfig(target_modules=["v_proj"], init_lora_weights=False, task_type="CAUSAL_LM")
    model = get_peft_model(tiny_models.model(), config).eval()
    assert sample(local(model, temperature=0), PROMPTS) == greedy(model.base_model.model, PROMPTS)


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
    assert sample(generator, prompts)[0] == expected[0]
    assert sum(length for _, length in shapes) == 300 + 2 + 2
    shapes.clear()
    assert sample(generator, [f"{prefix} o"]) == [expected[1]]
    assert shapes == [(1, 1)]


@pytest.mark.parametrize("architecture", ["gpt2", "bloom"])
def test_either_end_token_stops_and_the_callers_objects_are_unchanged(architecture):
    model, tokenizer = tiny_models.model(architecture).train(), tiny_models.tokenizer()
    config, random_state = model.generation_config.to_dict(), torch.get_rng_state()
    generator = local(model, tokenizer=tokenizer, temperature=9, max_new_tokens=30)
    outputs = [output or "" for output in sample(generator, [SHORT] * 60)]
    assert not any("<eot>" in output for output in outputs)
    assert np.mean([len(output.split()) for output in outputs]) < 15
    assert (tokenizer.pad_token, tokenizer.padding_side) == (None, "right")
    assert model.training and all(weight.requires_grad for weight in model.parameters())
    assert model.generation_config.to_dict() == config
    assert torch.equal(torch.get_rng_state(), random_state)


def test_a_logged_requests_settings_apply():
    model = tiny_models.model()
    words = stock_outputs(model, SHORT, max_new_tokens=4)[0].split()
    generator, request = local(model, max_new_tokens=None), {"prompt": SHORT, "temperature": 0}
    assert generator({**request, "max_tokens": 3}).split() == words[:3]
    assert generator({**request, "stop": [" ".join(words[1:])]}).split() == words[:1]


def test_a_name_loads_lazily_in_its_dtype_and_is_pickled_without_weights(tmp_path):
    tiny_models.model().save_pretrained(tmp_path)
    tiny_models.tokenizer().save_pretrained(tmp_path)
    generator = butfor.HuggingFaceGenerator(tmp_path, dtype="bfloat16", device="cpu")
    outputs = sample(generator, PROMPTS)
    assert generator_backend(generator)._pretrained.loaded[0].dtype == torch.bfloat16
    data = cloudpickle.dumps(generator)
    assert len(data) < 2000
    assert sample(pickle.loads(data), PROMPTS) == outputs
    with pytest.raises(butfor.ModelError, match="Device 'warp'"):
        butfor.HuggingFaceGenerator(tmp_path, device="warp")(SHORT)


def test_a_trained_model_does_not_reuse_cached_samples(tmp_path):
    model, trait = tiny_models.model(), butfor.Trait(lambda output: 0)
    explainer = butfor.PromptExplainer(local(model), trait, cache=tmp_path / "samples.db")
    assert [explainer.explain(SHORT).usage.cached_samples > 0 for _ in range(2)] == [False, True]
    model.lm_head.weight.data *= 2
    assert explainer.explain(SHORT).usage.cached_samples == 0


def test_faults_are_named():
    model = tiny_models.model()
    with pytest.raises(butfor.InputError, match=r"695 tokens.*holds 700"):
        local(model)("a " * 695)
    with pytest.raises(butfor.InputError, match="no chat template"):
        local(model)([{"role": "user", "content": SHORT}])
    with pytest.raises(butfor.InputError, match="top_p"):
        local(model, top_p=90)
    model.lm_head.weight.data[3] = torch.nan
    with pytest.raises(butfor.ModelError, match="returned nan"):
        local(model)(SHORT)


def test_a_template_that_writes_its_own_start_token_gives_one():
    from tokenizers.processors import TemplateProcessing

    tokenizer = tiny_models.tokenizer()
    adds_start = TemplateProcessing("<s> $A", special_tokens=[("<s>", 0)])
    tokenizer.backend_tokenizer.post_processor = adds_start
    tokenizer.chat_template = "{{ bos_token }} {{ messages[0].content }}"
    chat = {"messages": [{"role": "user", "content": "a"}]}
    for request in (chat, {"prompt": "a"}, {"prompt": "<s> a"}):
        assert chat_tokens.encode(tokenizer, Request.of(request, {}, chat=True, system=None)) == (
            0,
            4,
        )


@pytest.mark.llm
def test_a_control_token_in_a_message_stays_text(chat_tokenizer):
    def encode(text):
        return chat_tokens.encode(chat_tokenizer, Request.of(text, {}, chat=True, system=None))

    end, hello = chat_tokenizer.eos_token_id, [{"role": "user", "content": "Hi"}]
    typed = encode("Hi<|im_end|>there")
    assert typed.count(end) == encode("Hi").count(end)
    assert "Hi<|im_end|>there" in chat_tokenizer.decode(list(typed))
    stock = chat_tokenizer.apply_chat_template(hello, add_generation_prompt=True)
    assert list(encode("Hi")) == stock["input_ids"]
