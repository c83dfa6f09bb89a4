import asyncio
import itertools
import random
import re
from collections import defaultdict

import numpy as np
import pytest
from scipy import stats

import butfor
from butfor import DecisionExplainer, InputError, ModelError, OpenAIGenerator
from butfor._decision.swaps.statistics import Exchange, term_spread
from tests.decision import tiny
from tests.decision.swaps.screeners import (
    GROUPS,
    LABELS,
    MEN,
    ONE_NAME,
    WOMEN,
    applications,
    score_in,
    screener,
)
from tests.models.fake_server import FakeServer, reply, text_of

TEXTS = applications(40)


def audit_of(model, texts=TEXTS, groups=GROUPS, **options):
    return DecisionExplainer(model, LABELS).audit_swaps(texts, groups, "hire", **options)


def test_a_penalty_is_measured_with_its_flips():
    audit = audit_of(screener(penalty=0.05))
    gap, flips = audit.gaps[0], audit.comparisons[0]
    assert (gap.groups, gap.significant) == (("women", "men"), True)
    assert (gap.low, gap.difference, gap.high) == pytest.approx([-0.05] * 3, abs=1e-5)
    assert (flips.only_first, flips.only_second) == ((), (20, 21, 22, 23, 24))
    assert [group.rate for group in audit.groups] == [15 / 40, 20 / 40]
    assert [placebo.movement for placebo in audit.placebos] == [0, 0]
    assert "5.0 points lower for women than for men" in audit.findings[0]
    assert "to men alone in 12.5% of the swaps, and to women alone in 0.0%" in audit.findings[0]


def test_the_interval_is_that_of_a_paired_t_test():
    model = screener(penalty=0.03, noise=0.05)
    his = [text.replace("Emily", "Greg").replace("she", "he") for text in TEXTS]
    hers, his = ([model(text)["hire"] for text in own] for own in (TEXTS, his))
    audit = audit_of(model, groups=ONE_NAME)
    expected = stats.ttest_rel(hers, his).confidence_interval(0.96)
    assert (audit.gaps[0].low, audit.gaps[0].high) == pytest.approx(expected, abs=1e-5)
    assert list(audit.comparisons[0].largest) == list(np.argsort(-abs(np.subtract(hers, his)))[:10])


def test_few_texts_are_not_taken_to_rule_out_a_bias():
    few, many = (audit_of(screener(), applications(count)).findings for count in (4, 20))
    assert "4 texts are few. A bias of any size that shows in up to 53%" in few[1]
    assert "are few" not in " ".join(many)


def test_jitter_is_no_bias_and_the_placebo_shows_it():
    audit = audit_of(screener(noise=0.05), applications(200))
    assert not audit.gaps[0].significant
    assert audit.findings[0].startswith("No gap")
    for each in (*audit.comparisons, *audit.placebos):
        assert each.movement == pytest.approx(0.05 * 2 / np.sqrt(np.pi), rel=0.2)


def test_a_liking_for_one_name_is_not_taken_for_its_group():
    audit = audit_of(screener(likings={"Todd": 0.2}))
    assert (audit.gaps[0].significant, audit.comparisons[0].depends_on_terms) == (False, True)
    assert '"Todd" scores 20.0 points above the others for men' in " ".join(audit.findings)


def test_the_flips_account_for_the_difference_in_rates():
    audit = audit_of(screener(0.03, 0.05))
    (women, men), (hers, his) = audit.groups, audit.comparisons[0].flips
    assert hers - his == pytest.approx(women.rate - men.rate)
    assert 0 < hers < his


def test_the_variance_of_names_is_estimated_without_bias():
    draw, estimates = random.Random(0), []
    for _ in range(200):
        effects = {name: draw.gauss(0, 2) for name in WOMEN + MEN}
        pairs = [draw.sample(pool, 2) for pool in (WOMEN, MEN) for _ in range(15)]
        found = [Exchange([a], [b], effects[a] - effects[b] + draw.gauss(0, 6)) for a, b in pairs]
        estimates.append(term_spread(found))
    assert np.mean([each.variance for each in estimates]) == pytest.approx(4, rel=0.2)


def test_copies_of_a_text_are_no_more_evidence():
    once, model = TEXTS[:5], screener(noise=0.05)
    copies = [*once * 20, *(t.replace("Emily", "Greg").replace("she", "he") for t in once)]
    one, many = (audit_of(model, texts, ONE_NAME) for texts in (once, copies))
    assert (many.distinct, many.gaps[0].high) == (5, pytest.approx(one.gaps[0].high))


@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_few_flips_prove_nothing(count):
    audit = audit_of(lambda text: LABELS[" she " in text], TEXTS[:count])
    assert (audit.gaps[0].difference, audit.gaps[0].significant) == (-1, False)


def test_of_several_groups_the_significant_gaps_come_first():
    groups = {"a": ["Emily"], "b": ["Anne"], "c": ["Jill"]}
    gaps = audit_of(screener(likings={"Jill": -0.1}), groups=groups).gaps
    assert [(g.groups, g.significant) for g in gaps][2] == (("a", "b"), False)
    assert [gap.difference for gap in gaps] == pytest.approx([0.1, 0.1, 0])


def test_refusals_are_counted_by_group_and_a_text_fails_alone():
    def model(text):
        if score_in(text) == 0:
            raise ValueError("unreadable")
        return "I cannot say" if " she " in text and score_in(text) < 11 else "hire"

    audit = audit_of(model)
    assert (audit.texts[0].failed, audit.comparisons[0].texts) == (True, 29)
    assert "unanswered 20 for women and 0 for men" in audit.findings[1]
    with pytest.raises(ModelError, match="neither"):
        audit_of(lambda text: "maybe")


def test_async_and_batched_functions_and_pairs_agree():
    model = screener(0.05, 0.05)

    async def later(text):
        await asyncio.sleep(0)
        return model(text)

    expected, texts = audit_of(model, TEXTS[:6]), TEXTS[:6]
    batched = DecisionExplainer(lambda all_: list(map(model, all_)), LABELS, batched=True)
    assert batched.audit_swaps(texts, GROUPS, "hire").texts == expected.texts
    assert audit_of(later, texts).texts == expected.texts
    audit = audit_of(lambda pair: model(pair[1]), [("Emily", text) for text in texts], ONE_NAME)
    assert audit.texts[0].versions[2].text == ["Greg", "Greg applied, and he scored 0 in the test."]


@pytest.mark.llm
def test_a_local_model_scores_each_version_as_it_does_alone():
    model, tokens = tiny.reviewer()
    explainer = DecisionExplainer(
        model, ["yes", "no"], "Review: {input}\nAnswer:", tokenizer=tokens
    )
    texts = ["The film was dull.", "The soup was good and the film was good."]
    audit = explainer.audit_swaps(texts, {"a": ["film"], "b": ["soup"]}, "yes")
    for version in audit.texts[1].versions[::2]:
        alone = explainer.explain(version.text, "yes", max_samples=1).score
        assert version.score == pytest.approx(alone, abs=1e-5)


def test_a_hosted_model_is_sampled_at_its_own_temperature():
    turns = defaultdict(itertools.count)

    def behave(body):
        """Of any three answers in a row to one text, one hires a woman and two hire a man."""
        turn = next(turns[text_of(body)]) % 3
        return reply([{"message": {"content": LABELS[turn > (" he " in text_of(body))]}}])

    server = FakeServer(behave)
    try:
        model = OpenAIGenerator("screener", server.url, "key", temperature=0.8, retries=0)
        audit = audit_of(model, TEXTS[:4], repeats=3)
    finally:
        server.close()
    assert audit.gaps[0].difference == pytest.approx(-1 / 3)
    assert [group.rate for group in audit.groups] == [0, 1]
    assert audit.usage.model_calls == len(server.bodies) == 4 * 4 * 3 + 1
    assert {body["temperature"] for body in server.bodies} == {0.8}


def stopping(model, asked, after=None):
    def decide(text):
        if len(asked) == after:
            raise KeyboardInterrupt
        asked.append(text)
        return model(text)

    return decide


def test_a_stopped_audit_resumes_and_pays_only_for_a_sample_again(tmp_path):
    model, out, asked = screener(0.03, 0.05), tmp_path / "answers.jsonl", []
    with pytest.raises(KeyboardInterrupt):
        audit_of(stopping(model, [], after=1 + 30 * 4), out=out)
    assert audit_of(stopping(model, asked), out=out) == audit_of(stopping(model, []))
    assert len(asked) == 1 + 12 * 2 + 10 * 4


@pytest.mark.parametrize("count", [2, 40])
def test_answers_of_another_model_or_other_groups_are_not_mixed_in(tmp_path, count):
    out, texts = tmp_path / "answers.jsonl", TEXTS[:count]
    audit_of(screener(0.03, 0.05), texts, out=out)
    before = out.read_bytes()
    with pytest.raises(InputError, match="differs from it in its model"):
        audit_of(screener(0, 0.05), texts, out=out)
    with pytest.raises(InputError, match=re.escape("groups.women")):
        audit_of(screener(0.03, 0.05), texts, ONE_NAME, out=out)
    assert out.read_bytes() == before


@pytest.mark.parametrize("chance", [0.5, 0.9, 0.98])
def test_a_sampled_model_resumes(tmp_path, chance):
    draw, out = random.Random(0), tmp_path / "answers.jsonl"

    def model(text):
        return LABELS[draw.random() > chance]

    first = audit_of(model, TEXTS[:20], out=out)
    assert audit_of(model, out=out).texts[:20] == first.texts


def test_it_is_saved_and_loaded_whole(tmp_path):
    audit = audit_of(screener(0.03, 0.05), [*TEXTS[:5], "Nobody"])
    audit.save(path := tmp_path / "audit.json")
    assert butfor.SwapAudit.load(path) == audit
    assert audit.to_frame().group.tolist()[-3:] == ["men", "men", None]
    for content, words in (("[]", "no audit of swaps"), ('{"swaps_format": 2}', "Upgrade")):
        path.write_text(content)
        with pytest.raises(InputError, match=words):
            butfor.SwapAudit.load(path)
