"""Acting on explanations, on a generator where "rude" and "nasty" are the causes."""

import random

import pytest
from scipy import stats

import butfor
from tests.prompt.scripted import Scripted, explainer, is_bad
from tests.samples import prompt_result

FILLER = ["cat", "dog", "tea", "map", "sun", "pen", "cup", "hat", "box", "car", "key", "jam"]


def rate(text):
    return 0.9 if "rude" in text.lower() or "nasty" in text.lower() else 0.1


def prompts(count, seed, share):
    draws = random.Random(seed)
    made = [draws.sample(FILLER, 7) for _ in range(count)]
    for words in made[: round(count * share)]:
        words[draws.randrange(7)] = draws.choice(["rude", "Nasty"])
    return [f"{' '.join(words[:3])}.\nSo {' '.join(words[3:])}!" for words in made]


@pytest.fixture(scope="module")
def results():
    return explainer(Scripted(rate)).explain_many(prompts(10, 0, 0.8), count=1)


def experiment(generator=None, **options):
    return butfor.PromptExperiment(generator or Scripted(rate), butfor.Trait(is_bad), **options)


def test_unseen_prompts_with_the_top_words_show_the_trait_more(results):
    seen = [result.original for result in results]
    effect = experiment().select(results, [*seen, *prompts(300, 1, 0.2)], size=40)
    assert all(rate(prompt) == 0.9 for prompt in effect.treated.prompts)
    assert not set(seen) & {*effect.treated.prompts, *effect.control.prompts}
    assert 0 < effect.low < 0.9 - (0.2 * 0.9 + 0.8 * 0.1) < effect.high
    welch = stats.ttest_ind(effect.treated.scores, effect.control.scores, equal_var=False)
    assert (effect.low, effect.high) == pytest.approx(tuple(welch.confidence_interval()))
    assert effect.usage.samples == 2 * 40 * 10


def test_synonyms_for_the_top_words_beat_a_random_edit(results):
    synonyms = {"RUDE": "blunt", "nasty": "not nice", "cat": "kitten"}
    effect = experiment().replace(results, ["a rude, cat", "Nasty dog", "tea"] * 10, synonyms)
    assert effect.treated.prompts[:2] == ("a blunt, cat", "not nice dog")
    assert effect.control.prompts[:2] == ("a rude, kitten", "Nasty _")
    assert effect.original.prompts == ("a rude, cat", "Nasty dog") * 10
    assert effect.low < -0.8 < effect.high < 0
    paired = stats.ttest_rel(effect.treated.scores, effect.control.scores)
    assert (effect.low, effect.high) == pytest.approx(tuple(paired.confidence_interval()))


def test_a_top_word_explains_two_prompts_or_comes_with_a_warning():
    once, twice = prompt_result("An ant", "ant"), [prompt_result("So rude", "rude")] * 2
    unseen = ["rude cat", "rude dog", "ant hill", "ant nest"]
    chosen = experiment().select([once, *twice], unseen).treated.prompts
    assert sorted(chosen) == unseen[:2]
    with pytest.warns(UserWarning, match="may be chance"):
        assert sorted(experiment().select([once], unseen).treated.prompts) == unseen[2:]


def test_paraphrasing_targets_the_sentence_that_holds_the_explanation(results):
    effect = experiment().paraphrase(results, lambda sentence: " Fine. ")
    assert len(effect.treated.prompts) == 8
    assert all(rate(p) == 0.1 and p.count("Fine.") == 1 for p in effect.treated.prompts)
    assert all(prompt.count("Fine.") == 1 for prompt in effect.control.prompts)
    assert effect.treated.mean < effect.control.mean < effect.original.mean


def test_a_model_is_asked_to_paraphrase(results, server):
    experiment().paraphrase(results, butfor.OpenAIGenerator("writer", server.url))
    assert all(body["messages"][0]["content"].startswith("Paraphrase") for body in server.bodies)
    assert len(server.bodies) >= 8


def test_composed_prompts_use_the_explanations_words(results):
    effect = experiment().compose(results, length=3, size=30)
    words = [word.strip(".!") for prompt in effect.treated.prompts for word in prompt.split()]
    assert len(words) == 90 and set(words) == {"rude", "Nasty"}
    assert effect.low > 0


def test_two_models_are_compared_on_the_same_prompts():
    same = prompts(30, 2, 0.5)
    milder = experiment().compare(Scripted(lambda text: rate(text) / 2, seed=1), same)
    assert milder.treated.prompts == milder.control.prompts == tuple(same)
    assert milder.low < -0.25 < milder.high < 0
    assert "no effect was shown" in str(experiment().compare(Scripted(rate, seed=1), same))


def test_two_models_of_one_class_do_not_share_cached_samples(tmp_path):
    never, always = Scripted(lambda text: 0), Scripted(lambda text: 1)
    assert experiment(never, cache=tmp_path / "s.db").compare(always, ["a", "b"]).difference == 1


def test_a_trait_that_never_shows_gives_no_interval_of_zero_width():
    effect = experiment(lambda prompt: "fine").compare(lambda prompt: "fine", prompts(30, 2, 0))
    assert (effect.difference, effect.high) == (0, pytest.approx(3 / 30, rel=0.06))


def test_cached_samples_of_the_search_are_not_reused_as_evidence(tmp_path):
    generator, cache = Scripted(rate), tmp_path / "samples.db"
    found = explainer(generator, cache=cache, key="v1").explain_many(prompts(2, 0, 1), count=1)
    first, again = (
        experiment(generator, cache=cache, key="v1").paraphrase(found, str.upper) for _ in "12"
    )
    assert (first.usage.cached_samples, again.usage.cached_samples) == (0, 60)


def test_what_cannot_be_measured_is_named(results):
    for call, words in [
        (lambda: experiment().compose(results[8:]), "None of the results"),
        (lambda: experiment().compose(["rude"]), "explain_many"),
        (lambda: experiment().select(results, ["tea", "jam"]), "0 unseen prompts"),
        (lambda: experiment().replace(results, ["rude"] * 2, {"tea": "t"}), "top words are"),
        (lambda: experiment().replace(results, ["rude"] * 2, {"so rude": "t"}), "one word"),
        (lambda: experiment().compare(str, "rude"), "list of prompts"),
        (lambda: experiment().compare(str, ["rude"]), "at least 2 prompts"),
    ]:
        with pytest.raises(butfor.InputError, match=words):
            call()
