"""Every method on small trained transformers, checked by plain transformers calls."""

import copy
import random

import cloudpickle
import peft
import pytest
import torch

from butfor import (
    Choice,
    DecisionExplainer,
    DecisionMetrics,
    InputError,
    ModelError,
    Number,
    Template,
    Text,
)
from butfor._core.spans import apply_changes
from butfor._decision.budget import Budget
from tests.decision import tiny

METHODS = ["auto", "slots", "drivex", "pez", "dab", "gcg"]
QUICK = {"gcg": {"swaps": 48, "steps": 2}, "pez": {"steps": 25}}
QUICK["dab"] = {"steps": 6, "temperature": 1}  # At the paper's temperature it misses one text.
TEXT = "The film was dull."
SPEEDS = Template("speed {speed} gear {gear}", speed=Number(10, 99), gear=Number(1, 5))


def reviewer(kind="bytes", model=None, **more):
    trained, tokens = tiny.reviewer(kind)
    arguments = {"labels": tiny.LABELS, "prompt": tiny.PROMPT, "tokenizer": tokens, **more}
    return DecisionExplainer(trained if model is None else model, **arguments)


def driver(**more):
    model, tokens = tiny.driver()
    return DecisionExplainer(
        model, ["stop", "go"], "{input}\nThought:", "Final:", SPEEDS, tokenizer=tokens, **more
    )


def explain(explainer, method, text=TEXT, target="yes", **more):
    return explainer.explain(text, target, method=method, options=QUICK.get(method), **more)


def says(text, kind="bytes"):
    return tiny.greedy(*tiny.reviewer(kind), tiny.PROMPT.format(input=text)).strip()


def rigged(change):
    """The reviewer, with `change(logits, inputs)` applied to its output."""
    model = copy.deepcopy(tiny.reviewer()[0])

    def hook(module, arguments, inputs, output):
        output.logits = change(output.logits, inputs)

    model.register_forward_hook(hook, with_kwargs=True)
    return model


def token(word):
    return tiny.tokenizer()(word, add_special_tokens=False)["input_ids"][0]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", ["bytes", "metaspace", "words"])
def test_every_flip_holds_when_the_whole_text_is_encoded_afresh(method, kind):
    texts = [TEXT, "The soup,\nawful indeed", "The room (poor)"]
    results = [explain(reviewer(kind), method, text, count=2) for text in texts]
    assert [result.status for result in results] == ["found"] * len(texts)
    for result in results:
        for answer in result.counterfactuals:
            assert says(answer.input, kind) == "yes" != says(result.original, kind)
            assert apply_changes(result.original, answer.changes) == answer.input
            assert 0 <= answer.fluency <= 1


def test_auto_changes_only_the_word_that_matters_to_a_natural_one():
    answer = reviewer().explain(TEXT, "yes").counterfactuals[0]
    assert [(c.before, c.after in tiny.GOOD) for c in answer.changes] == [("dull", True)]
    model, tokens = tiny.reviewer()
    expected = tiny.chances(model, tokens, tiny.PROMPT.format(input=answer.input), [" yes", " no"])
    assert answer.score == pytest.approx(expected[0], abs=1e-4)


@pytest.mark.parametrize("method", METHODS)
def test_answers_fit_the_template(method):
    template = Template(
        "The {thing} was {word}.", thing=Text(fixed=True), word=Choice(["dull", "great"])
    )
    options = QUICK.get(method, {}) | ({} if method in ("auto", "slots") else {"grammar": True})
    result = reviewer(template=template).explain(TEXT, "yes", 3, method, options=options)
    assert [answer.input for answer in result.counterfactuals] == ["The film was great."]


def test_a_grammar_holds_drivex_to_the_template():
    template = Template("The film was {word}.", word=Choice(["dull", "bad", "superb"]))
    options = {"grammar": True, "decisive": True, "early_stop": True, "adam": False, "bias": False}
    result = reviewer(template=template).explain(TEXT, "yes", method="drivex", options=options)
    assert result.counterfactuals[0].input == "The film was superb."


def test_a_flip_that_breaks_the_template_is_only_a_miss():
    template = Template("The film was {word}.", word=Choice(["dull", "bad"]))
    result = explain(reviewer(template=template), "gcg")
    assert (result.status, result.closest_miss.outcome) == ("none_found", "yes")
    assert "do not fit the template" in result.reason
    metrics = DecisionMetrics.of([result, reviewer().explain(TEXT, "yes")])
    assert (metrics.flip_rate, metrics.template_fitness, metrics.aggregate) == (1, 0.5, 0.5)


def test_when_no_replacement_survives_encoding_the_reason_says_so():
    result = explain(
        reviewer(), "drivex", "The film was dull \N{SNOWMAN}", editable=["\N{SNOWMAN}"]
    )
    assert result.status == "none_found"
    assert "No replacement" in result.reason
    assert DecisionMetrics.of([result]).template_fitness == 0


@pytest.mark.parametrize("max_samples", [None, 30])
def test_gcg_keeps_one_swap_a_step(max_samples):
    options, more = {"steps": 1, "swaps": 400}, {"max_samples": max_samples} if max_samples else {}
    result = reviewer().explain(TEXT, "yes", 5, "gcg", options=options, **more)
    assert len(result.counterfactuals or [result.closest_miss]) == 1
    assert result.counterfactuals or result.closest_miss  # Even if the budget cuts the step short.


@pytest.mark.parametrize("switch", ["bias", "projection", "loss"])
def test_each_term_of_the_ablation_changes_the_search(switch):
    def searched(text, **options):
        settings = {"neighbours": 8, "loss_weight": 50, **options}
        result = reviewer().explain(text, "yes", method="drivex", options=settings)
        return result.usage.tokens, [answer.input for answer in result.counterfactuals]

    # The trained weights differ a little between processors, so no one text is sure to show it.
    texts = ["The film was dull. The soup (poor)", TEXT, "The soup,\nawful indeed", "A bad book!"]
    assert any(searched(text, **{switch: False}) != searched(text) for text in texts)


@pytest.mark.parametrize(("refine", "thing"), [(True, "film"), (False, "soup")])
def test_refinement_puts_back_a_needless_change(monkeypatch, refine, thing):
    def overdone(search, options):
        swaps = {token(" film"): token(" soup"), token(" dull"): token(" great")}
        yield tuple(swaps.get(each, each) for each in search.original)

    monkeypatch.setattr("butfor._decision.gradient.drivex.drivex", overdone)
    result = reviewer().explain(TEXT, "yes", method="drivex", options={"refine": refine})
    assert result.counterfactuals[0].input == f"The {thing} was great."


def test_the_adapted_baselines_take_the_papers_constants():
    dab, pez = (
        reviewer().explain(TEXT, "yes", method=m, options={"adapted": True, "steps": 3})
        for m in ("dab", "pez")
    )
    assert [dab.settings["options"][k] for k in ("guide_weight", "bias_weight")] == [3, 3]
    assert pez.settings["options"]["loss_weight"] == 8


@pytest.mark.parametrize("method", METHODS)
def test_special_added_and_unused_tokens_are_never_proposed(method):
    model, tokens = copy.deepcopy(tiny.reviewer())
    known = len(tokens)
    tokens.add_tokens(["wondrous"])
    with torch.random.fork_rng():
        torch.manual_seed(0)
        model.resize_token_embeddings(known + 8, mean_resizing=False)
    table, seen = model.get_input_embeddings(), set()
    with torch.no_grad():  # Make them the most tempting of all.
        table.weight[[1, 2, *range(known, known + 8)]] = 2 * table.weight[token(" great")]
    table.register_forward_hook(lambda _, ids, out: seen.update(ids[0].flatten().tolist()))
    assert explain(reviewer(model=model, tokenizer=tokens), method).status == "found"
    assert not seen & {1, 2, *range(known, known + 8)}


@pytest.mark.parametrize("method", ["auto", "drivex", "gcg"])
def test_only_the_input_changes_when_the_system_message_holds_the_same_words(method):
    messages = [{"role": "system", "content": TEXT}, {"role": "user", "content": "{input}"}]
    explainer = reviewer(prompt=messages)
    prompting, texts = explainer._model.loaded.prompting, []
    render = prompting.render
    prompting.render = lambda text: texts.append(render(text)) or texts[-1]
    explain(explainer, method, target="opposite", max_samples=60)
    assert len(set(texts)) > 1
    assert all(text.startswith(f"<s>system: {TEXT}\nuser: ") for text in texts)
    assert messages[1]["content"] == "{input}"


def test_success_follows_the_decision_when_a_third_token_outranks_the_labels():
    def shadow(logits, inputs):
        logits = logits.clone()
        logits[..., token(" film")] = logits[..., token(" yes")] + 0.1
        return logits

    model = rigged(shadow)
    strict = reviewer(model=model).explain(TEXT, "yes", max_samples=80)
    assert strict.status == "none_found"
    assert strict.closest_miss.outcome != "yes"
    assert reviewer(model=model, rule="labels").explain(TEXT, "yes").status == "found"
    unspoken = reviewer(model=model).explain("The film was good.", "no")
    assert unspoken.status == "found"
    assert "compared with each other" in unspoken.notes[0]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("overflow", [torch.nan, torch.inf])
def test_an_overflowing_candidate_never_wins(method, overflow):
    spoiled = []

    def spoil(logits, inputs):
        winning = logits[..., token(" yes")] > logits[..., token(" no")]
        is_answer = winning & (logits.argmax(-1) == token(" yes"))
        spoiled.append(bool(is_answer.any()))
        return logits + torch.where(is_answer, overflow, 0)[..., None]

    result = explain(reviewer(model=rigged(spoil)), method, max_samples=40)
    assert any(spoiled)
    assert result.status == "none_found"
    assert result.closest_miss is None or 0 <= result.closest_miss.score <= 1


def test_a_model_that_returns_nan_is_an_error():
    with pytest.raises(ModelError, match="NaN"):
        reviewer(model=rigged(lambda logits, _: logits * torch.nan)).explain(TEXT, "yes")


def test_a_model_with_no_language_head_is_refused():
    with pytest.raises(InputError, match="not a causal language model"):
        reviewer(model=tiny.reviewer()[0].model).explain(TEXT, "yes")


def test_an_input_beyond_the_context_is_refused():
    model = tiny.untrained(tiny.tokenizer(), "gpt2", n_positions=16)
    with pytest.raises(InputError, match="Shorten"):
        reviewer(model=model).explain(TEXT * 4, "yes")


@pytest.mark.parametrize("method", METHODS)
def test_the_callers_objects_and_random_state_stay_as_they_were(method):
    model = copy.deepcopy(tiny.reviewer()[0]).train()
    model.model.layers[0].self_attn.attention_dropout = 0.5
    model.lm_head.requires_grad_(False)
    flags = [weight.requires_grad for weight in model.parameters()]
    states = torch.get_rng_state(), random.getstate()
    with torch.inference_mode():
        result = explain(reviewer(model=model), method)
    assert result.status == "found"
    assert result == explain(reviewer(), method)
    assert model.training
    assert [weight.requires_grad for weight in model.parameters()] == flags
    assert all(weight.grad is None for weight in model.parameters())
    assert torch.equal(torch.get_rng_state(), states[0])
    assert random.getstate() == states[1]
    assert tiny.tokenizer().pad_token is None


@pytest.mark.parametrize("method", METHODS)
def test_the_budget_is_never_exceeded(method):
    result = explain(reviewer(), method, count=5, max_samples=9)
    assert result.ending == "budget_spent"
    assert result.usage.samples <= 9


@pytest.mark.parametrize("options", [{}, {"slots": False}])
def test_a_decision_after_reasoning_is_flipped_at_its_boundary(options):
    result = driver().explain("speed 23 gear 4", "stop", options=options)
    answer = result.counterfactuals[0]
    assert answer.input == "speed 60 gear 4"
    assert (result.reasoning, answer.reasoning) == (
        " gear 4 so cruise now. Final:",
        " gear 4 so brake now. Final:",
    )


def test_the_loss_is_taken_where_the_reasoning_decides():
    with driver()._model.open(Budget(1000)) as decider:
        decider.begin("speed 23 gear 4")
        assert decider.find_branches(0)
    assert token(" brake") in decider._reasoner.branches[token(" so")]


def test_a_marker_that_the_model_never_writes_is_an_error():
    model, tokens = tiny.driver()
    explainer = DecisionExplainer(model, ["stop", "go"], after="Verdict:", tokenizer=tokens)
    with pytest.raises(ModelError, match="never wrote 'Verdict:'"):
        explainer.explain("speed 23 gear 4", "stop")


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("method", ["auto", "drivex"])
def test_half_precision_works(dtype, method):
    model = copy.deepcopy(tiny.reviewer()[0]).to(dtype)
    answer = explain(reviewer(model=model), method).counterfactuals[0]
    assert tiny.greedy(model, tiny.tokenizer(), tiny.PROMPT.format(input=answer.input)) == " yes"


@pytest.mark.filterwarnings("ignore")
def test_a_quantised_model_without_gradients_falls_back_or_names_the_method():
    model = torch.ao.quantization.quantize_dynamic(tiny.reviewer()[0], {torch.nn.Linear})
    assert says(reviewer(model=model).explain(TEXT, "yes").counterfactuals[0].input) == "yes"
    with pytest.raises(InputError, match=r"needs gradients.*'slots'"):
        explain(reviewer(model=model), "drivex")


@pytest.fixture(scope="module")
def adapters(tmp_path_factory):
    """A base that answers backwards under "contrary", and has noise for "fluent"."""
    base, tokens = copy.deepcopy(tiny.reviewer())
    folder = tmp_path_factory.mktemp("adapters")
    base.save_pretrained(folder / "base")
    tokens.save_pretrained(folder / "base")
    config = {"r": 2, "target_modules": ["lm_head"], "lora_alpha": 2}
    with torch.random.fork_rng():
        torch.manual_seed(0)
        model = peft.get_peft_model(base, peft.LoraConfig(**config), "contrary")
        model.add_adapter("fluent", peft.LoraConfig(**config, init_lora_weights=False))
    head, rows = model.base_model.model.lm_head, [token(" yes"), token(" no")]
    with torch.no_grad():
        head.lora_A["contrary"].weight[:] = head.weight[rows]
        head.lora_B["contrary"].weight[rows] = torch.tensor([[-1.0, 1.0], [1.0, -1.0]])
    model.save_pretrained(folder, save_embedding_layers=False)
    return model, folder


def test_two_adapters_share_one_base(adapters):
    model, folder = adapters
    named = DecisionExplainer(
        folder / "base",
        tiny.LABELS,
        tiny.PROMPT,
        adapter=folder / "contrary",
        fluency_adapter=folder / "fluent",
    )
    answers = [
        explainer.explain(TEXT, "no").counterfactuals[0]
        for explainer in (
            named,
            reviewer(model=model, fluency_adapter="fluent"),
            reviewer(model=model),
        )
    ]
    assert all(says(answer.input) == "yes" for answer in answers)
    assert answers[0].fluency == pytest.approx(answers[1].fluency)
    assert answers[1].fluency != pytest.approx(answers[2].fluency)
    assert model.active_adapter == "contrary"
    assert named.explain(TEXT, "no", method="drivex").status == "found"
    with pytest.raises(InputError, match="Did you mean 'fluent'"):
        reviewer(model=model, fluency_adapter="fluen").explain(TEXT, "no")


def test_a_named_model_is_reloaded_by_a_worker_and_not_sent(adapters):
    explainer = DecisionExplainer(adapters[1] / "base", tiny.LABELS, tiny.PROMPT)
    result, sent = explainer.explain(TEXT, "yes"), cloudpickle.dumps(explainer)
    assert result.status == "found"
    assert len(sent) < 5000
    assert cloudpickle.loads(sent).explain(TEXT, "yes") == result


def test_minimum_fluency_is_equation_8_under_the_fluency_model():
    fluent, tokens = tiny.driver()
    explainer = reviewer(fluency_model=fluent)
    answer = explainer.explain(TEXT, "yes", editable=["was dull"]).counterfactuals[0]
    ids = tokens(f"Review: {answer.input[:-1]}", return_tensors="pt")["input_ids"]
    start = len(tokens("Review: The film")["input_ids"])
    chances = fluent(ids).logits[0, start - 1 : -1].softmax(-1).gather(1, ids[0, start:, None])
    assert answer.fluency == pytest.approx(chances.min().item(), rel=1e-3)
