from dataclasses import replace

import pytest

from butfor import Counterfactual, FeatureChange, InputError, Reason, Result
from butfor._core.glossary import Glossary
from tests.samples import table_result


def moved(before, after, name="x", **entry):
    result = table_result({name: before}, **{name: after})
    line = str(replace(result, glossary={"columns": {name: entry}})).splitlines()[1]
    return line.split(" from ", 1)[1].split(" (chance")[0]


@pytest.mark.parametrize(
    ("before", "after", "entry", "text"),
    [
        (26840.000000000004, 30000.0, {}, "26,840 to 30,000"),
        (0.30000001192092896, 0.25, {}, "0.3 to 0.25"),
        (1 / 3, 0.333, {}, "0.3333 to 0.333"),
        (0.1, 0.1 + 0.2, {}, "0.1 to just over 0.3"),
        (1987, 2005, {"name": "year_built"}, "1987 to 2005"),
        (1987, 2005, {"name": "yearly_bonus"}, "1,987 to 2,005"),
        (-1200.4, 50, {"unit": "€", "format": ",.0f"}, "-€1,200 to €50"),
        (1000, 1200.25, {"format": "${:,.0f}"}, "$1,000 to $1,200.25"),
        (0.0004, 0.25, {"format": ".0%"}, "0.04% to 25%"),
        (0, 1, {"unit": ["year", "years"]}, "0 years to 1 year"),
        (-9, 3, {"levels": {"-9": "no record"}}, "no record to 3"),
    ],
)
def test_values_read_well_and_no_rounding_changes_the_advice(before, after, entry, text):
    assert moved(before, after, **entry) == text


@pytest.mark.parametrize(
    ("before", "after", "text"),
    [
        (0.696, 0.704, "69.6% to 70.4%"),
        (0.69996, 0.7, "69.996% to 70%"),
        (0.7 - 1e-8, 0.7 + 1e-8, "just under 70% to just over 70%"),
        (0.31, 0.9, "31% to 90%"),
    ],
)
def test_a_chance_is_never_rounded_onto_the_cut_off(before, after, text):
    answer = Counterfactual({"x": 2}, [FeatureChange("x", 1, 2)], after)
    result = Result("tabular", "found", {"x": 1}, [answer], target=1, outcome=0, score=before)
    lines = str(replace(result, cutoff=0.7)).splitlines()
    assert lines[0].endswith(f"class 1 is {text.split(' to ')[0]}, below the cut-off of 70%.")
    assert lines[1].endswith(f": {text})")


def answer(score=0.8, *, survival=None, **after):
    changes = [FeatureChange(name, 100, value) for name, value in after.items()]
    return Counterfactual(after, changes, score, survival=survival)


def advice(*answers):
    return replace(table_result(), counterfactuals=answers)


def test_consequences_are_not_steps_and_the_minimum_stands_beside_the_answer():
    ratio = FeatureChange("ratio", 1 / 3, 0.2, derived=True)
    found = answer(debt=60, term=90, survival=0.904)
    least = [FeatureChange("debt", 100, 85), replace(ratio, after=0.28)]
    result = advice(replace(found, changes=(*found.changes, ratio), minimum=least, effort=0.256))
    assert [line.strip() for line in str(result).splitlines()[1:]] == [
        "1. Lower debt from 100 to 60 and lower term from 100 to 90"
        ' (chance of "good": 31% to 80%; effort 0.26; about 90% likely to outlast a retraining)',
        "This brings ratio from 0.333 to 0.2.",
        "The bare minimum today is to lower debt to 85, with no other change.",
    ]
    assert [feature.name for feature in result.summary().features] == ["debt", "term"]
    frame = result.to_frame()
    assert frame.minimum.tolist() == [85, 100, 0.28]
    assert frame.derived.tolist() == [False, False, True]


@pytest.mark.parametrize(
    ("larger", "gain"),
    [
        (answer(debt=80, term=90), "It needs a smaller cut in debt than option 1."),
        (answer(debt=110, term=90), "It does not need a cut in debt, unlike option 1."),
        (answer(debt=60, term=90, survival=0.95), "It is likelier to outlast a change of model"),
        (answer(0.9, debt=60, term=90), "It gives a higher score than option 1."),
        (answer(0.7, debt=60, term=90), "It asks more for no higher score"),
        (answer(debt=70), "It needs a smaller cut in debt than option 1."),
    ],
)
def test_an_answer_that_holds_another_says_what_its_extra_change_buys(larger, gain):
    result = advice(answer(debt=60), larger, answer(age=120))
    for text in (str(result), result._repr_html_(), result.letter()):
        assert gain in text
        assert text.count("option 1") == 1


def test_what_an_answer_buys_over_several_others_is_one_sentence():
    others = answer(debt=60), answer(debt=70, pay=150), answer(term=50), answer(debt=65, term=95)
    lines = str(advice(*others, answer(debt=80, pay=110, term=90))).splitlines()
    # Options 1 and 3 lie within 2 and 4, which say what they buy over those.
    assert lines[-1].strip() == "It needs a smaller cut in debt than options 2 and 4."
    assert lines[-3].strip() == (
        "It needs a smaller cut in debt than option 1, and a smaller cut in term than option 3."
    )


def test_the_glossary_gives_a_column_its_own_verbs():
    found = replace(answer(debt=60, pay=110, term=90), minimum=[FeatureChange("debt", 100, 85)])
    words = {"debt": {"verbs": {"lower": "pay down"}}, "pay": {"verbs": {"lower": "cut"}}}
    result = Glossary.parse({"columns": words}).applied(advice(found))
    for text in (str(result), result.letter()):
        assert "Pay down debt from 100 to 60, raise pay from 100 to 110 and lower term" in text
        assert "to pay down debt to 85" in text
    with pytest.raises(InputError, match="Did you mean 'lower'"):
        Glossary.parse({"columns": {"debt": {"verbs": {"lowr": "pay down"}}}})


def test_the_rows_own_value_reads_the_same_throughout_and_unlike_any_minimum():
    change, ratio = FeatureChange("use", 0.373, 0.2), FeatureChange("ratio", 0.1327, 0.1279, True)
    found = Counterfactual({}, [change, ratio], 0.8, minimum=[replace(change, after=0.37)])
    result = replace(
        advice(found),
        original={"use": 0.373, "ratio": 0.1327},
        reasons=[Reason("use", 0.373, 1.0), Reason("ratio", 0.1327, 0.5)],
        glossary={"columns": {name: {"format": ".0%"} for name in ("use", "ratio")}},
    )
    for words in ("37.3% to 20%", "use to 37%", "use: 37.3%", "13.3% to 12.8%", "ratio: 13.3%"):
        assert words in str(result)
    assert "median -17.3 points" in str(
        replace(result, glossary={"columns": {"use": {"format": ".1%"}}}).summary()
    )


def test_two_chances_that_are_both_next_to_nothing_read_as_the_same():
    result = replace(advice(answer(4e-9, debt=60)), score=3e-11)
    assert "still 0%" in str(result)
