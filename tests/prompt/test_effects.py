"""Each part's effect, from samples or from a logged answer's likelihood."""

import pytest

import butfor
from tests.prompt.scripted import Scripted, caused_by, explainer, masked


def test_sampled_effects_estimate_the_truth(tmp_path):
    model = Scripted(lambda text: 0.1 + 0.6 * ("rude" in text) + 0.25 * ("very" in text))
    result = explainer(model).explain("be very rude", effects=True, num_samples=400)
    assert [one.change.before for one in result.effects] == ["rude", "very", "be"]
    assert [one.effect for one in result.effects] == pytest.approx([-0.6, -0.25, 0], abs=0.1)
    assert 'mask "very"' in str(result)
    result.save(tmp_path / "run.jsonl")
    assert butfor.load(tmp_path / "run.jsonl")[0] == result


def test_effects_keep_to_the_budget_and_say_what_they_left_out():
    prompt = " ".join(f"w{index}." for index in range(200))
    result = explainer(caused_by("w7.")).explain(prompt, 1, max_samples=400, effects=True)
    assert (
        result.usage.samples <= 400 and f"leave out {200 - len(result.effects)} " in result.notes[0]
    )


def test_an_answer_needs_a_local_model():
    with pytest.raises(butfor.InputError, match="local model"):
        explainer(caused_by("rude")).explain("be rude", answer="bad")


@pytest.mark.parametrize("architecture", ["llama", "gemma2"])
def test_likelihoods_are_those_of_a_plain_forward_pass(architecture):
    torch = pytest.importorskip("torch")
    from tests.models import tiny_models

    model, tokenizer = tiny_models.model(architecture), tiny_models.tokenizer()

    def log_likelihood(prompt):
        ids = torch.tensor([tokenizer.encode(f"{prompt} k l m")])
        with torch.no_grad():
            chances = model(ids).logits[0, -4:-1].log_softmax(-1)
        return float(chances[range(3), ids[0, -3:]].sum())

    generator = butfor.HuggingFaceGenerator(model, tokenizer=tokenizer)
    effects = explainer(generator).rank("a b c d", "k l m")
    truth = {
        w: log_likelihood("a b c d".replace(w, "_")) - log_likelihood("a b c d") for w in "abcd"
    }
    assert {one.change.before: one.effect for one in effects} == pytest.approx(truth, abs=1e-3)
    assert [one.change.before for one in effects] == sorted(truth, key=truth.get)


def guided(monkeypatch, weights):
    """A local generator whose likelihoods and samples are scripted."""
    from butfor._models.generator import FunctionBackend
    from butfor._models.local.generator import LocalBackend

    model = caused_by("w77.", 0.9, 0.1)

    def likelihoods(self, prompts, answer):
        return [(-sum(w for word, w in weights.items() if word not in p), 1) for p in prompts]

    monkeypatch.setattr(LocalBackend, "log_likelihoods", likelihoods)
    monkeypatch.setattr(LocalBackend, "identity", lambda self: None)
    monkeypatch.setattr(LocalBackend, "sample", lambda _, d: FunctionBackend(model).sample(d))
    prompt = " ".join(f"w{index}." for index in range(200))
    return model, explainer(butfor.HuggingFaceGenerator("scripted")).explain(prompt, answer="bad")


def test_with_a_logged_answer_only_the_original_and_the_answer_are_sampled(monkeypatch):
    model, result = guided(monkeypatch, {"w77.": 5})
    assert masked(result) == [["w77."]] and result.effects[0].change.before == "w77."
    assert set(model.prompts) == {result.original, result.counterfactuals[0].input}
    assert result.usage.model_calls - result.usage.samples < 60


def test_a_misleading_likelihood_costs_samples_but_not_the_answer(monkeypatch):
    assert masked(guided(monkeypatch, {"w5.": 5, "w150.": 4})[1]) == [["w77."]]
