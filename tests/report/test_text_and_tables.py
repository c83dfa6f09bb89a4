import csv
import dataclasses

import pytest

import butfor
from tests.samples import ROW, decision_result, prompt_result, table_result, unanswered


def test_advice_reads_as_a_sentence():
    assert str(table_result(amount=4200, housing="own")).splitlines() == [
        'The model says "bad"; the chance of "good" is 31%.',
        "  1. Lower amount from 5,951 to 4,200 and change housing from rent to own"
        ' (chance of "good": 31% to 72%)',
    ]
    assert 'Mask "awful" (trait: 0.75 to 0.25; 4 samples' in str(prompt_result())
    assert "Change income from 900 to 1200" in str(decision_result())
    assert str(unanswered()) == "None found: Every useful feature is fixed."


def test_suggested_values_are_shown_in_full():
    assert "to 1,234.56789 " in str(table_result(amount=1234.56789))


def test_markup_and_control_codes_stay_text_in_the_terminal(cli, tmp_path):
    nasty = "[red]x[/red]:smile:\x1b[2J\x07\u202e"
    result = table_result({nasty: "a"}, **{nasty: "b"})
    result.save(tmp_path / "run.jsonl")
    for shown in (str(result), cli("report", tmp_path / "run.jsonl").out):
        assert r"[red]x[/red]:smile:\x1b[2J\x07\u202e" in shown


def test_the_frame_has_a_row_for_each_change_and_each_unanswered_input():
    results = butfor.Explanations([table_result(amount=4200, housing="own"), unanswered()])
    frame = results.to_frame()
    assert frame.input.tolist() == [0, 0, 1]
    assert frame.after.tolist() == [4200, "own", None]
    assert frame.status.tolist() == ["found", "found", "none_found"]


@pytest.mark.parametrize("formula", ["=1+1", "+1+1", "-1+1", "@SUM(A1)", "\t=1", " =1"])
def test_formulas_stay_text_in_csv(tmp_path, formula):
    table_result(housing=formula, amount=-5).to_csv(tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as stream:
        assert [row["after"] for row in csv.DictReader(stream)] == [f"'{formula}", "-5"]


def test_control_codes_are_spelled_out_in_csv(tmp_path):
    table_result(housing="\x1b[2J\u202e\r\nx").to_csv(tmp_path / "out.csv")
    assert b"\\x1b[2J\\u202e\r\nx" in (tmp_path / "out.csv").read_bytes()


def test_the_summary_counts_direction_and_size():
    results = [table_result(amount=n) for n in (5851, 5651, 6951)] + [table_result(housing="own")]
    amount, housing = butfor.Explanations([*results, unanswered()]).summary().features
    assert (amount.name, amount.rate, amount.raised, amount.lowered) == ("amount", 0.75, 1, 2)
    assert (amount.median_change, amount.change_range) == (-100, (-300, 1000))
    assert (housing.count, housing.commonest) == (1, "own")


def test_the_cost_of_recourse_is_compared_by_group():
    men = {**ROW, "sex": "m"}
    results = [table_result(distance=d) for d in (0.2, 0.3, 0.4)] + [table_result(men, 0.1)]
    results += [unanswered(row=men), unanswered("nothing_to_explain", row=men)]
    women, men = butfor.Explanations(results).summary(by="sex").groups
    assert (women.group, women.cost) == ("f", pytest.approx(0.3))
    assert women.cost_interval == pytest.approx((0.0516, 0.5484), abs=1e-4)  # t(2) = 4.303
    assert (men.count, men.total, men.cost_interval) == (1, 2, None)
    with pytest.raises(butfor.InputError, match="Did you mean 'sex'"):
        butfor.Explanations(results).summary(by="Sex")


def test_a_long_tail_does_not_make_the_harder_advice_look_cheaper():
    """Women must pass far more people, and men must add more money."""

    def advised(sex, income, after):
        return table_result({"sex": sex, "income": income}, (after - income) / 1e4, income=after)

    results = [advised("f", income, 2 * income) for income in range(20, 40)]
    results += [advised("m", income, income + 50) for income in range(100, 2100, 100)]
    summary = butfor.Explanations(results).summary(by="sex")
    women, men = summary.groups
    assert women.cost < men.cost
    assert women.effort_interval[0] > men.effort_interval[1]
    assert "most often to raise income by a median 29.5, or 100%" in str(summary)


def test_rows_without_advice_count_against_their_group():
    men = {**ROW, "sex": "m"}
    results = [table_result()] * 17 + [unanswered()] * 13 + [table_result(men)] * 30
    summary = butfor.Explanations(results).summary(by="sex")
    assert summary.groups[0].effort > summary.groups[1].effort
    assert "f  43% (27% to 61%)  13 of 30" in str(summary)


def test_several_columns_are_crossed(cli, tmp_path):
    rows = [{**ROW, "sex": sex, "age": age} for sex in "mf" for age in (30, 20, 20)]
    results = butfor.Explanations(map(table_result, rows))
    summary = results.summary(by=["sex", "age"])
    assert [(group.group, group.total) for group in summary.groups] == [
        (("f", 20), 2), (("f", 30), 1), (("m", 20), 2), (("m", 30), 1),
    ]  # fmt: skip
    results.save(tmp_path / "run.jsonl")
    assert "by sex and age" in cli("report", tmp_path / "run.jsonl", "--by", "sex,age").out


def test_many_numbers_are_grouped_in_quarters():
    results = butfor.Explanations(table_result({**ROW, "age": age}) for age in range(21, 41))
    groups = [group.group for group in results.summary(by="age").groups]
    assert groups == ["21 to 25", "26 to 30", "31 to 35", "36 to 40"]


def test_a_word_is_rated_against_how_often_it_occurs():
    results = [prompt_result(f"My awful {thing}", "awful") for thing in ("trip", "job", "cat")]
    results += [prompt_result("My Awful day", "My")]
    words = butfor.Explanations(results).summary().words
    assert [(word.word, word.count, word.total) for word in words] == [
        ("awful", 3, 4),
        ("my", 1, 4),
    ]


def test_a_word_that_explains_once_follows_those_that_explain_twice():
    results = [prompt_result("An aardvark", "aardvark")]
    results += [prompt_result("The tax vote", "tax")] * 4 + [prompt_result("The tax", "The")] * 6
    words = butfor.Explanations(results).summary().words
    assert [(w.word, w.count, w.total) for w in words] == [
        ("the", 6, 10), ("tax", 4, 10), ("aardvark", 1, 1),
    ]  # fmt: skip


def test_words_that_tie_go_by_their_effect_on_the_score():
    weak, shared, strong = (prompt_result(f"My {w}", w) for w in ("ant", "big cat", "zebra"))
    weak = dataclasses.replace(weak, score=0.55)  # Falls by 0.3; the others by 0.5.
    words = butfor.Explanations([shared, weak, strong] * 2).summary().words
    assert [word.word for word in words] == ["zebra", "ant", "big", "cat"]


def test_slots_have_a_change_rate_that_leaves_derived_ones_out():
    job = decision_result(before="clerk", after="nurse", slot="job")
    derived = butfor.TextChange(0, 1, "I", "i", slot="echo", derived=True)
    answer = job.counterfactuals[0]
    answer = dataclasses.replace(answer, changes=(derived, *answer.changes))
    job = dataclasses.replace(job, counterfactuals=[answer])
    slots = butfor.Explanations([decision_result(), decision_result(), job]).summary().slots
    assert [(s.name, s.count, s.median_change) for s in slots] == [
        ("income", 2, 300),
        ("job", 1, None),
    ]


def test_the_report_command_refuses_what_it_cannot_do(cli, tmp_path):
    run = tmp_path / "run.jsonl"
    cli("report", run).refused("run.jsonl", "No such file")
    prompt_result().save(run)
    cli("report", run, "--out", run).refused(".html or .csv")
    cli("report", run, "--out", tmp_path / "a.html", "--by", "sex").refused("not about a table")
    assert [path.name for path in tmp_path.iterdir()] == ["run.jsonl"]
