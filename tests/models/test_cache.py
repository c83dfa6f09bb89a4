"""The sample cache: nothing is paid for twice, and nothing counts twice."""

import sqlite3
from contextlib import closing

import pytest

import butfor
from tests.prompt.scripted import PROMPT, Scripted, caused_by, echo, explainer, is_bad, masked


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "new folder" / "samples.db"


def test_a_rerun_under_a_key_is_free_and_gives_the_same_result(cache):
    generator = caused_by("rude")
    first = explainer(generator, cache=cache, key="v1").explain(PROMPT)
    second = explainer(generator, cache=cache, key="v1").explain(PROMPT)
    assert second == first and masked(first) == [["rude"]]
    assert len(generator.prompts) == first.usage.samples == second.usage.cached_samples
    assert second.usage.model_calls == 0


def test_another_scorer_reuses_samples_and_meets_each_only_once(cache):
    generator, scored = caused_by("rude"), []

    def graded(output):
        scored.append(output)
        return 0.3 + 0.4 * is_bad(output)

    first = explainer(generator, cache=cache, key="v1").explain(PROMPT)
    second = explainer(generator, butfor.Trait(graded), cache=cache, key="v1").explain(PROMPT)
    assert masked(first) == masked(second) == [["rude"]]
    assert second.usage.cached_samples >= first.evidence.samples
    assert len(generator.prompts) - first.usage.samples == second.usage.model_calls
    assert len(set(scored)) == len(scored) == second.usage.samples


def test_two_masks_that_give_the_same_text_get_different_samples(cache):
    scored = []
    trait = butfor.Trait(lambda output: scored.append(output) or 1.0)
    explainer(Scripted(lambda text: 1), trait, mask="", cache=cache).explain("no no no")
    assert len(set(scored)) == len(scored) > 20


@pytest.mark.parametrize("method", ["auto", "pce1"])
def test_without_a_key_a_functions_samples_guide_and_only_fresh_ones_confirm(cache, method):
    generator = caused_by("rude", 1, 0)
    first = explainer(generator, cache=cache).explain(PROMPT, method=method, count=1)
    paid = len(generator.prompts)
    second = explainer(generator, cache=cache).explain(PROMPT, method=method, count=1)
    assert masked(first) == masked(second) == [["rude"]]
    assert 0 < len(generator.prompts) - paid < paid
    shown = second.evidence.outputs + second.counterfactuals[0].evidence.outputs
    assert all(int(output.partition("#")[2]) > paid for output in shown)
    assert "guided" in second.notes[-1] and "guided" not in "".join(first.notes)


@pytest.mark.parametrize("method", ["auto", "pce1"])
@pytest.mark.parametrize("relative", [None, 0.5])
@pytest.mark.parametrize(
    ("old", "new"), [("rude", "today"), ("", "today"), ("absent", "today"), ("rude", "absent")]
)
def test_a_function_that_changed_unseen_gives_its_new_cause(cache, method, relative, old, new):
    state = {"cause": old}  # "" is in every prompt, so that no part explains the trait.
    generator = Scripted(lambda text: float(state["cause"] in text))
    cached = explainer(generator, butfor.Trait(is_bad, relative=relative), cache=cache)
    cached.explain(PROMPT, method=method, max_samples=1000)
    state["cause"], paid = new, len(generator.prompts)
    result = cached.explain(PROMPT, method=method, max_samples=1000)
    assert masked(result) == ([] if new == "absent" else [[new]])
    assert result.status == ("nothing_to_explain" if new == "absent" else "found")
    assert len(generator.prompts) - paid <= result.usage.samples <= 1000


def test_a_judge_that_changed_unseen_rates_afresh(cache):
    state = {"word": "rude"}
    judge = butfor.JudgeScorer(lambda ask: f"Score: {10 * (state['word'] in ask)}", "It is bad.")
    judged = explainer(lambda prompt: prompt, butfor.Trait(judge), cache=cache)
    assert masked(judged.explain(PROMPT)) == [["rude"]]
    state["word"] = "today"
    assert masked(judged.explain(PROMPT)) == [["today"]]


def test_a_key_names_the_model_whatever_its_code(cache):
    explainer(echo, cache=cache, key="v1").explain(PROMPT)
    same = explainer(lambda prompt: echo(prompt), cache=cache, key="v1").explain(PROMPT)
    assert (same.usage.model_calls, same.settings["key"]) == (0, "v1")
    assert explainer(echo, cache=cache, key="v2").explain(PROMPT).usage.cached_samples == 0
    with pytest.raises(butfor.InputError, match="key must be a name"):
        explainer(echo, key=" ")


@pytest.mark.parametrize(
    ("query", "options", "shares"),
    [
        ("?deployment=a&api-key=2", {"retries": 1, "concurrency": 2}, True),
        ("?deployment=b&api-key=1", {}, False),
        ("/other?deployment=a", {}, False),
        ("?deployment=a", {"model": "other"}, False),
        ("?deployment=a", {"system": "Be brief"}, False),
        ("?deployment=a", {"temperature": 0.5}, False),
        ("?deployment=a", {"extra_body": {"lora": "x"}}, False),
    ],
)
def test_a_hosted_model_is_known_by_all_that_names_it(server, cache, query, options, shares):
    def cached(query, model="m", **options):
        generator = butfor.OpenAIGenerator(model, server.url + query, **options)
        return explainer(generator, cache=cache).explain("Hello").usage.cached_samples

    cached("?deployment=a&api-key=1")
    assert server.paths[0] == "/v1/chat/completions?deployment=a&api-key=1"
    assert bool(cached(query, **options)) == shares


def test_another_seed_or_generator_shares_nothing(cache):
    explainer(echo, cache=cache).explain(PROMPT)
    assert explainer(echo, cache=cache).explain(PROMPT, seed=1).usage.cached_samples == 0
    assert explainer(lambda p: "fine", cache=cache).explain(PROMPT).status == "nothing_to_explain"


def test_samples_survive_a_score_out_of_bounds(cache):
    generator = caused_by("rude")
    with pytest.raises(butfor.ModelError, match=r"returned 7 for the output .*from 0 to 1"):
        explainer(generator, butfor.Trait(lambda output: 7), cache=cache, key="v1").explain(PROMPT)
    paid = len(generator.prompts)
    result = explainer(generator, cache=cache, key="v1").explain(PROMPT)
    assert result.usage.cached_samples == paid > 0


def test_a_judges_ratings_are_paid_for_once(cache):
    judge = Scripted(lambda text: "bad #" in text)
    scorer = butfor.JudgeScorer(lambda ask: f"Score: {10 * is_bad(judge(ask))}", "It is rude.")
    judged = explainer(caused_by("rude"), butfor.Trait(scorer), cache=cache, key="v1")
    first = judged.explain(PROMPT)
    assert masked(first) == [["rude"]]
    assert judged.explain(PROMPT) == first
    assert len(judge.prompts) == first.usage.samples


def test_a_file_that_is_not_our_cache_is_refused_and_left_alone(tmp_path):
    text, foreign = tmp_path / "notes.txt", tmp_path / "shop.db"
    text.write_text("Precious words. " * 20)
    with closing(sqlite3.connect(foreign)) as database:
        database.execute("CREATE TABLE orders (id)")
    for path in (text, foreign):
        before = path.read_bytes()
        with pytest.raises(butfor.ModelError, match=path.name):
            explainer(echo, cache=path).explain(PROMPT)
        assert path.read_bytes() == before


def test_a_cache_of_format_1_still_answers(tmp_path, monkeypatch):
    """These rows are what users have on disk. Never edit them: keep reading them."""
    model, judge, prompt = (
        "3afa7463fe5aa8065a32cfcd",
        "97044e15462cb4f4b5ac0aac",
        "6791bc0ad87b4afd1133547e",
    )
    rows = {
        f"{model}:{prompt}:0:0": '["Go away.", null]',
        f"{model}:{prompt}:0:1": '[null, "refused"]',
        f"{model}{judge}:{prompt}:0:0": "0.3",
    }
    with closing(sqlite3.connect(tmp_path / "old.db")) as database, database:
        database.execute("PRAGMA application_id = 1651795570")
        database.execute("PRAGMA user_version = 1")
        database.execute("CREATE TABLE samples (key TEXT PRIMARY KEY, value TEXT NOT NULL)")
        database.executemany("INSERT INTO samples VALUES (?, ?)", rows.items())
    monkeypatch.setattr(
        "butfor._models.hosted.client.Client._post", lambda *_: pytest.fail("Paid again")
    )
    generator = butfor.OpenAIGenerator("m", "http://127.0.0.1:9/v1", temperature=0.5)
    trait = butfor.Trait(butfor.JudgeScorer(generator, "It is rude."))
    cached = explainer(generator, trait, cache=tmp_path / "old.db")
    evidence = cached.explain("Be rude", method="pce1", num_samples=2).evidence
    assert (evidence.outputs, evidence.scores, evidence.unscored) == (("Go away.",), (0.3,), 1)


def test_a_cache_of_a_newer_format_is_refused(cache):
    explainer(echo, cache=cache).explain(PROMPT)
    with closing(sqlite3.connect(cache)) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (1,)
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(butfor.ModelError, match=r"format 2.*Upgrade"):
        explainer(echo, cache=cache).explain(PROMPT)
