"""Models whose weights or padding are not laid out in the usual way."""

import pytest
from transformers import AutoModelForCausalLM, AutoModelForSequenceClassification

import butfor
from butfor._models.local import loading
from tests.models import tiny_models


def test_an_offloaded_model_has_the_fingerprint_of_its_weights(tmp_path):
    model = tiny_models.model()
    model.save_pretrained(tmp_path)
    places = {"model.embed_tokens": "cpu", "model.layers": "disk", "model.norm": "cpu"}
    places |= {"model.rotary_emb": "cpu", "lm_head": "cpu"}
    offloaded = AutoModelForCausalLM.from_pretrained(
        tmp_path, device_map=places, offload_folder=tmp_path / "offload"
    )
    assert any(weight.is_meta for weight in offloaded.parameters())
    assert loading.weights_fingerprint(offloaded) == loading.weights_fingerprint(model)


def test_a_quantised_checkpoint_is_loaded_onto_the_device(tmp_path, monkeypatch):
    model, seen = tiny_models.model(), {}
    model.config.quantization_config = {"quant_method": "bitsandbytes"}
    model.config.save_pretrained(tmp_path)
    loaded = model, {"missing_keys": []}
    monkeypatch.setattr(
        AutoModelForCausalLM, "from_pretrained", lambda _, **k: seen.update(k) or loaded
    )
    loading.load_model(tmp_path, device="cpu")
    assert str(seen["device_map"][""]) == "cpu"


def test_a_classifier_that_pads_on_the_left_scores_the_same_in_a_batch():
    model = tiny_models.model("bert", AutoModelForSequenceClassification, pad_token_id=3)
    tokenizer = tiny_models.tokenizer()
    tokenizer.pad_token, tokenizer.padding_side = "_", "left"
    scorer = butfor.ClassifierScorer(model, "LABEL_1", tokenizer=tokenizer)
    assert scorer._score(["a b", "c d e f g h"])[0] == pytest.approx(scorer("a b"), abs=1e-5)
    assert tokenizer.padding_side == "left"
