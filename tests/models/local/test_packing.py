"""A model that is loaded by name is packed, and stays the same model."""

import pytest
import torch

import butfor
from butfor._models.generator import generator_backend
from butfor._models.local.sampling import packing
from butfor._models.local.sampling.token_tree import ARCHITECTURES
from tests.models import tiny_models
from tests.models.local.calls import PROMPTS, greedy, local, sample

pytestmark = pytest.mark.skipif(
    torch.backends.quantized.engine != "x86", reason="Only x86 has these kernels."
)


@pytest.mark.parametrize("architecture", sorted(ARCHITECTURES))
@pytest.mark.parametrize(
    ("saved", "layer"),
    [(torch.float32, packing._FloatLinear), (torch.bfloat16, packing._HalfLinear)],
)
def test_packing_changes_no_logit(architecture, saved, layer):
    model, ids = tiny_models.model(architecture).to(saved).float(), torch.tensor([[3, 4, 5, 6]])
    with torch.no_grad():
        expected = model(ids).logits
        packing.pack(model)
        torch.testing.assert_close(model(ids).logits, expected, atol=1e-4, rtol=0)
    assert type(model.get_output_embeddings()) is layer


@pytest.mark.parametrize("rule", [{}, {"no_repeat_ngram_size": 2}], ids=["token tree", "fallback"])
def test_only_a_named_model_is_packed_and_its_cached_samples_stay_its_own(tmp_path, rule):
    model = tiny_models.model()
    model.generation_config.update(**rule)
    model.save_pretrained(tmp_path)
    tiny_models.tokenizer().save_pretrained(tmp_path)
    named = butfor.HuggingFaceGenerator(tmp_path, max_new_tokens=8, temperature=0, device="cpu")
    own = local(model, temperature=0)
    assert sample(named, PROMPTS) == sample(own, PROMPTS) == greedy(model, PROMPTS)
    assert generator_backend(named).identity()[0] == generator_backend(own).identity()[0]
    assert type(generator_backend(named)._pretrained.loaded[0].lm_head) is packing._FloatLinear
    assert type(model.lm_head) is torch.nn.Linear
