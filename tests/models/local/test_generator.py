"""`HuggingFaceGenerator` as users hold it: its settings, its loading and its errors."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import cloudpickle
import numpy as np
import pytest
import torch

import butfor
from butfor._models.generator import generator_backend
from tests.models import tiny_models
from tests.models.local.calls import PROMPTS, SHORT, greedy, local, sample
from tests.models.tiny_models import stock_outputs


@pytest.mark.parametrize("rule", [{"repetition_penalty": 1.8}, {"no_repeat_ngram_size": 1}])
def test_the_models_generation_config_is_obeyed(rule):
    model, prompts = tiny_models.model(), [SHORT, "d e f", "g h", "t s"]
    plain = greedy(model, prompts)
    model.generation_config.update(**rule)
    assert sample(local(model, temperature=0), prompts) == greedy(model, prompts) != plain


@pytest.mark.parametrize("architecture", ["gpt2", "bloom"])
def test_either_end_token_stops_and_the_callers_objects_are_unchanged(architecture):
    model, tokenizer = tiny_models.model(architecture).train(), tiny_models.tokenizer()
    config, random_state = model.generation_config.to_dict(), torch.get_rng_state()
    generator = local(model, tokenizer=tokenizer, temperature=9, max_new_tokens=30)
    outputs = [output or "" for output in sample(generator, [SHORT] * 60)]
    assert not any("<eot>" in output for output in outputs)
    assert 3 < np.mean([len(output.split()) for output in outputs]) < 15
    assert (tokenizer.pad_token, tokenizer.padding_side) == (None, "right")
    assert model.training and all(weight.requires_grad for weight in model.parameters())
    assert model.generation_config.to_dict() == config
    assert torch.equal(torch.get_rng_state(), random_state)


def test_a_logged_requests_settings_apply():
    model = tiny_models.model()
    words = stock_outputs(model, SHORT, max_new_tokens=4)[0].split()
    assert len(words) == 4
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
    assert sample(pickle.loads(data), PROMPTS) == outputs and any(outputs)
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
    with pytest.raises(butfor.InputError, match="min_p"):
        local(model)({"prompt": SHORT, "min_p": "low"})
    with pytest.raises(butfor.InputError, match=r"is in torch\.float32, not bfloat16"):
        local(model, dtype="bfloat16")(SHORT)
    assert local(model, dtype="float32")(SHORT) == local(model, dtype=torch.float32)(SHORT)
    model.lm_head.weight.data[3] = torch.nan
    with pytest.raises(butfor.ModelError, match="returned nan"):
        local(model)(SHORT)


def test_threads_share_a_used_explainer_which_also_pickles():
    model = tiny_models.model().train()
    explainer = butfor.PromptExplainer(local(model), butfor.Trait(butfor.RegexScorer("^[a-j]")))

    def explain(prompt):
        return explainer.explain(prompt, method="pce1", max_samples=40)

    prompts = ["a b c", "d e", "f g h", "t s"]
    alone = list(map(explain, prompts))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(explain, prompts)) == alone
    assert model.training
    explainer = pickle.loads(pickle.dumps(explainer))
    assert explain(prompts[0]) == alone[0]
