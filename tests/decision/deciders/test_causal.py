"""The fast ways of running a local model give what plain transformers calls give."""

import pytest
import torch

from butfor import DecisionExplainer, InputError
from butfor._decision.budget import Budget
from butfor._decision.deciders.causal.prefix_cache import Network, PrefixCache
from butfor._decision.gradient.decoding import decode, logit_bias
from butfor._decision.gradient.embeddings import EmbeddingTable
from butfor._decision.gradient.positions import Positions
from butfor._decision.templates.form import Form
from tests.decision import tiny
from tests.models import tiny_models

ORIGINAL = "The film was dull."
VARIANTS = ["The film was dull!", "A", "The soup was good, and the room was lovely too.", ORIGINAL]
LONG_LABELS = ["yes", "good film", "good soup indeed", "awful"]


def decider_of(model, tokens, labels=tiny.LABELS, prompt=tiny.PROMPT, **more):
    explainer = DecisionExplainer(model, labels, prompt, tokenizer=tokens, **more)
    with explainer._model.open(Budget(10_000)) as decider:
        return decider


@pytest.mark.parametrize(
    ("family", "settings"),
    [
        ("llama", {}),
        ("llama", {"attn_implementation": "eager"}),
        ("gpt2", {}),
        ("mistral", {"sliding_window": 4096}),
        ("mistral", {"sliding_window": 14}),
        ("bloom", {}),
    ],
)
def test_scores_are_equal_with_and_without_the_cache_which_does_not_grow(family, settings):
    tokens = tiny.tokenizer()
    model = tiny.untrained(tokens, family, initializer_range=0.2, **settings)
    decider = decider_of(model, tokens, LONG_LABELS, batch_size=3)
    decider.begin(ORIGINAL)
    width = decider.prefix._mask.shape[1]
    spelled = [f" {label}" for label in LONG_LABELS]
    for text, cached in zip(VARIANTS * 2, decider.decide(VARIANTS * 2), strict=True):
        expected = tiny.chances(model, tokens, tiny.PROMPT.format(input=text), spelled)
        assert cached.probabilities == pytest.approx(expected, rel=1e-3)
        assert decider.verify(text).probabilities == pytest.approx(expected, rel=1e-3)
    assert decider.prefix._mask.shape[1] == width


def test_the_fixed_prefix_is_read_once_and_no_call_exceeds_the_batch_size():
    tokens = tiny.tokenizer()
    model, shapes = tiny.untrained(tokens), []
    model.get_input_embeddings().register_forward_hook(lambda _, ids, out: shapes.append(out.shape))
    decider = decider_of(
        model, tokens, prompt="The film was good. " * 40 + tiny.PROMPT, batch_size=3
    )
    decider.begin(ORIGINAL)
    decider.decide(VARIANTS * 2)
    assert shapes[0][1] > 200
    assert all(rows <= 3 and length < 30 for rows, length, _ in shapes[1:])


def test_a_label_does_not_win_by_being_the_start_of_another():
    model, tokens = tiny.driver()
    decider = decider_of(model, tokens, ["so", "so brake"], "{input}\nThought: gear 3")
    assert decider.begin("speed 90 gear 3").outcome == 1
    assert decider.verify("speed 20 gear 3").outcome == 0


def test_a_prompt_that_ends_in_a_space_scores_the_same_tokens():
    model, tokens = tiny.reviewer()
    plain, spaced = (decider_of(model, tokens, prompt=tiny.PROMPT + end) for end in ("", " "))
    assert spaced.begin(ORIGINAL).probabilities == plain.begin(ORIGINAL).probabilities


@pytest.mark.parametrize(
    "prompt", [tiny.PROMPT, "<s>" + tiny.PROMPT, [{"role": "user", "content": "{input}"}]]
)
def test_there_is_one_start_token(prompt):
    model, tokens = tiny.reviewer()
    context = decider_of(model, tokens, prompt=prompt).prompting.query(ORIGINAL).context
    assert context.count(tokens.bos_token_id) == 1


def test_a_label_that_the_tokenizer_cannot_spell_is_refused():
    model, tokens = tiny.reviewer("words")
    with pytest.raises(InputError, match="'maybe'"):
        decider_of(model, tokens, ["yes", "maybe"]).begin(ORIGINAL)


@pytest.mark.parametrize("after", ["Final:", "Final: ", "now. Final:"])
def test_reasoning_is_what_greedy_generation_writes_for_each_candidate(after):
    model, tokens = tiny.driver()
    decider = decider_of(model, tokens, ["stop", "go"], "{input}\nThought:", after=after)
    decider.begin("speed 31 gear 2")
    texts = [f"speed {speed} gear {gear}" for speed in (12, 59, 60, 97) for gear in (1, 2, 5)]
    decisions = decider.decide(texts)
    assert len({decision.reasoning for decision in decisions}) == 6
    for text, decision in zip(texts, decisions, strict=True):
        written = tiny.greedy(model, tokens, f"{text}\nThought:", 20)
        assert written == f"{decision.reasoning} {['stop', 'go'][decision.outcome]}"


def test_the_gradient_is_that_of_a_plain_pass():
    model, tokens = tiny.reviewer()
    decider = decider_of(model, tokens, ["good film", "no"])
    decider.begin(ORIGINAL)
    query, places = decider.prompting.query(ORIGINAL), [4, 6]
    ids = torch.tensor(query.context + query.labels[0])
    inputs = model.get_input_embeddings()(ids).detach().requires_grad_()
    logits = model(inputs_embeds=inputs[None]).logits[0, len(query.context) - 1 : -1]
    loss = torch.nn.functional.cross_entropy(logits, ids[len(query.context) :], reduction="sum")
    expected = torch.autograd.grad(loss, inputs)[0][places]
    assert torch.allclose(decider.gradient(query, places, 0, decisive=False), expected, atol=1e-3)


@pytest.mark.parametrize("kind", ["bytes", "trimmed", "metaspace", "words"])
@pytest.mark.parametrize(
    "prompt", [tiny.PROMPT, "{input}", [{"role": "user", "content": "{input}"}]]
)
def test_new_tokens_become_the_text_that_they_spell(kind, prompt):
    tokens = tiny.tokenizer(kind)
    decider = decider_of(tiny.untrained(tokens), tokens, prompt=prompt)
    form = Form.free(" The film was dull. ", ["film", "dull"])
    positions = Positions(decider.model, form, form.original)
    new = tokens(" soup great", add_special_tokens=False)["input_ids"]
    assert positions.to_text(new) == " The soup was great. "


@pytest.mark.parametrize("strength", [0.0, 1.0, 3.0, 8.0])
def test_draft_and_verify_decodes_as_equation_7_does_token_by_token(strength):
    model, tokens = tiny.reviewer()
    decider, form = decider_of(model, tokens), Form.free("The soup was poor. The book (dull)")
    positions = Positions(decider.model, form, form.original)
    table, allowed = model.get_input_embeddings().weight.detach(), positions.allowed(grammar=False)
    guide = [token + 3 * (i % 3 == 0) for i, token in enumerate(positions.original)]
    guides = [(strength, guide), (strength / 2, positions.original)]
    expected = list(positions.ids)
    for index, position in enumerate(positions.positions):
        scores = logits = model(torch.tensor([expected[:position]])).logits[0, -1].detach()
        for weight, towards in guides:
            distances = (table - table[towards[index]]).square().sum(1)
            scores = scores - weight * logits.norm() / distances.norm() * distances
        expected[position] = int(scores.masked_fill(~allowed[index], -torch.inf).argmax())
    bias = logit_bias(EmbeddingTable(decider.model), allowed, guides, 1)
    decoded, _ = decode(decider.fluency(), positions, guide, bias)
    assert positions.with_tokens(decoded) == expected


def test_a_local_judge_that_answers_in_json_needs_no_after():
    model, tokens = tiny.json_judge()
    explainer = DecisionExplainer(
        model, tiny.LABELS, tiny.PROMPT, tokenizer=tokens, max_new_tokens=12
    )
    result = explainer.explain("The film was bad.", "yes")
    asked = tiny.PROMPT.format(input=result.counterfactuals[0].input)
    assert tiny.greedy(model, tokens, asked, 12) == '{"ok": yes}'
    assert "JSON" in result.notes[0]


def test_cached_logits_equal_plain_ones_across_a_long_rope():
    rope = {"rope_type": "longrope", "rope_theta": 1e4, "original_max_position_embeddings": 8}
    rope |= {"short_factor": [1.0] * 4, "long_factor": [4.0] * 4}
    model = tiny_models.model("phi3", rope_parameters=rope, original_max_position_embeddings=8)
    cache, row = PrefixCache(Network(model), Budget(100)), list(range(4, 18))
    cache.logits([row[:6]], [[5]])
    found = cache.logits([row], [[13]]) + cache.fork(2).logits([row[:6], row], [[5], [13]])
    for logits, tokens in zip(found, [row, row[:6], row], strict=True):
        assert torch.allclose(logits[0], model(torch.tensor([tokens])).logits[0, -1], atol=1e-4)
