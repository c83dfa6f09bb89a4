"""What each group's version of a text reads."""

import pytest

from butfor import Choice, DecisionExplainer, Derived, InputError, Number, Template, Text
from tests.decision.swaps.screeners import GROUPS, LABELS, MEN, ONE_NAME, WOMEN, applications


def audit_of(texts, groups, **more):
    return DecisionExplainer(lambda text: "hire", LABELS, **more).audit_swaps(texts, groups, "hire")


def written(text, groups, **more):
    return [version.text for version in audit_of([text], groups, **more).texts[0].versions[::2]]


@pytest.mark.parametrize(
    ("hers", "his"),
    [
        ("Emily said she'd stay. She is Emily's heir.", "Greg said he'd stay. He is Greg's heir."),
        ("EMILY: SHE sheds the shelf there.", "GREG: HE sheds the shelf there."),
        ("I told her that her work is hers.", "I told him that his work is his."),
        ("Hire her. Her team rates her highly.", "Hire him. His team rates him highly."),
        ("We let her go for her daily run.", "We let him go for his daily run."),
        ("She built her\nown shop herself.", "He built his\nown shop himself."),
        ("Emily asks each for his or her vote.", "Greg asks each for his or her vote."),
        ("Emily (emily_1@mail.test)", "Greg (greg_1@mail.test)"),
        ("Emily (she/her)", "Greg (he/him)"),
        ("Emily, She/Her Senior clerk", "Greg, He/Him Senior clerk"),
        ("Emily she/her/hers Clerk", "Greg he/him/his Clerk"),
        ("Emily asks if s/he has his/her pass.", "Greg asks if s/he has his/her pass."),
        (
            "We trust her completely, as does her family.",
            "We trust him completely, as does his family.",
        ),
        ("We saw her highly skilled team.", "We saw his highly skilled team."),
        ("We like her friendly and calm way.", "We like his friendly and calm way."),
        ("We hired her last year, in her last term.", "We hired him last year, in his last term."),
        ("We gave her time, and she gave her time.", "We gave him time, and he gave his time."),
        (
            "The bank sent her 2 cards. I sent her file.",
            "The bank sent him 2 cards. I sent his file.",
        ),
        ("emily says she can", "greg says he can"),
        ("Emily met Emily-Jane and Gregory.", "Greg met Emily-Jane and Gregory."),
    ],
)
def test_every_occurrence_is_swapped_in_both_directions(hers, his):
    assert written(hers, ONE_NAME) == written(his, ONE_NAME) == [hers, his]


@pytest.mark.parametrize(
    ("terms", "first", "second"),
    [
        (("Will", "May"), "Will will come.", "May will come."),
        (("Ms", "Mr"), "Ms Lee has an MS in law.", "Mr Lee has an MS in law."),
        ((25, 58), "25, 25-year-old; $25, 25%, 25,000", "58, 58-year-old; $25, 25%, 25,000"),
        (("young", "older"), "A young clerk. Young!", "An older clerk. Older!"),
        (("Ann O'Neil", "Li Wu"), "Dear Ann O'Neil,", "Dear Li Wu,"),
        (("राम", "सीता"), "राम ने रामायण पढ़ी", "सीता ने रामायण पढ़ी"),
        (("小明", "小红"), "我觉得小明很好", "我觉得小红很好"),
    ],
)
def test_only_whole_terms_are_swapped(terms, first, second):
    assert written(first, {"a": [terms[0]], "b": [terms[1]]}) == [first, second]


def test_a_term_is_found_however_it_was_typed_and_the_longest_wins():
    groups = {"a": ["José", "José O'Neil"], "b": ["Tom", "Li Wu"]}
    assert written("Jose\u0301 O’Neil\nand José", groups)[1] == "Li Wu\nand Tom"


def test_alternatives_are_all_used_and_two_people_keep_two_names():
    audit = audit_of([f"Emily hired Anne in {year}." for year in range(30)], GROUPS)
    for text in audit.texts:
        names = [name for version in text.versions for name in version.text.split()[:3:2]]
        assert (sorted(names[:4]), sorted(names[4:])) == (sorted(WOMEN), sorted(MEN))
    assert {text.versions[2].text.split()[0] for text in audit.texts} == set(MEN)


def test_a_text_gets_the_same_versions_in_any_company():
    texts = applications(9)
    assert audit_of(texts, GROUPS).texts[7] == audit_of(texts[:4:-1], GROUPS).texts[1]


def test_names_listed_one_by_one_keep_their_counterparts_and_make_a_placebo():
    audit = audit_of(["Anne says she can."], {"w": ["Emily", "Anne"], "m": ["Greg", "Brad"]})
    names = [version.text.split()[0] for version in audit.texts[0].versions]
    assert names == ["Anne", "Emily", "Brad", "Greg"]
    assert "Emily, Anne were taken" in audit.notes[0]


def test_a_first_name_and_a_surname_are_not_exchanged():
    audit = audit_of(["Emily Walsh"], {"a": ["Emily", "Walsh"], "b": ["Aisha", "Khan"]})
    assert [v.text for v in audit.texts[0].versions] == ["Emily Walsh"] * 2 + ["Aisha Khan"] * 2


FORM = Template(
    "{sex}, {age} ({left} to go), pay {pay}. {note}",
    sex=Choice(["F", "M"], fixed=True),
    age=Number(18, 67),
    left=Derived("67 - age", Number(0, 99)),
    pay=Number(0, 99_000, thousands=","),
    note=Text(),
    checks=["age > 30 or pay < 90000"],
)
FILLED = "F, 40 (27 to go), pay 25. Emily says she is 40."


def test_slots_are_set_and_derived_ones_follow():
    groups = {"a": {"sex": "F", "age": 25, "pay": 9000}, "b": {"sex": "M", "age": 60, "pay": 9000}}
    assert written(FILLED, groups, template=FORM) == [
        "F, 25 (42 to go), pay 9,000. Emily says she is 40.",
        "M, 60 (7 to go), pay 9,000. Emily says she is 40.",
    ]


def test_terms_are_swapped_within_slots_and_never_in_the_wording():
    groups = {"a": ["F", "she", "go"], "b": ["M", "he", "stay"]}
    his = "M, 40 (27 to go), pay 25. Emily says he is 40."
    assert written(FILLED, groups, template=FORM) == [FILLED, his]


def test_a_version_that_breaks_the_template_leaves_its_text_out():
    groups, rich = {"a": {"age": 25}, "b": {"age": 60}}, FILLED.replace("25", "95,000")
    audit = audit_of([FILLED, rich], groups, template=FORM)
    assert "With age = '25', it breaks a rule" in audit.texts[1].left_out
    with pytest.raises(InputError, match="'age' holds '70', which is outside"):
        audit_of([FILLED], {"a": {"age": 25}, "b": {"age": 70}}, template=FORM)
    with pytest.raises(InputError, match="Did you mean 'age'"):
        audit_of([FILLED], {"a": {"ages": 25}, "b": {"ages": 60}}, template=FORM)


def test_placeholders_need_no_template():
    groups = {"a": {"name": "Emily", "they": "she"}, "b": {"name": "Greg", "they": "he"}}
    assert written("{name} {x}. {They} can.", groups) == [
        "Emily {x}. She can.",
        "Greg {x}. He can.",
    ]


def test_pronouns_that_stay_are_noted_where_the_groups_are_sexes():
    texts = ["Emily says she will come."]
    (note,) = audit_of(texts, {"women": ["Emily"], "men": ["Will"]}).notes
    assert 'group: "she" in 1 text. Add' in note
    assert not audit_of(texts, {"white women": ["Emily"], "Black women": ["Aisha"]}).notes


def test_a_name_that_is_run_into_an_address_is_noted():
    texts = ["Emily Walsh, emily.walsh@mail.test, cv.test/in/emilywalsh"]
    (note,) = audit_of(texts, {"a": ["Emily"], "b": ["Greg"]}).notes
    assert 'group: "emilywalsh" in 1 text. Add' in note


def test_the_notes_say_what_was_not_swapped():
    texts = ["Ms. Sarah Lee says she can.", "No one.", None, "Emily met Greg."]
    groups = {"women": ["Emily", "she", "mum"], "men": ["Greg", "he", "dad"]}
    notes = " ".join(audit_of(texts, groups).notes)
    for words in (
        "Left out 1 text (number 2): None of the",
        "(number 3): The input must be text",
        "No text holds 'mum'",
        '"Ms" in 1 text',
        "None of the listed names is in 1 text (number 1)",
        "1 text (number 4) come from several groups",
    ):
        assert words in notes


@pytest.mark.parametrize(
    ("texts", "groups", "words"),
    [
        (["Emily"], {"a": ["Emily"]}, "2 to 20 groups"),
        (["Emily"], {"a": ["Emily", "she"], "b": ["Greg"]}, "'a' has 2 and 'b' has 1"),
        (["Emily"], {"a": {"Emily", "she"}, "b": {"Greg", "he"}}, "no order"),
        (["Emily"], {"a": ["Emily"], "b": [" "]}, "no word or number"),
        (["Emily"], {"a": ["Emily"], "b": [[]]}, "no word or number"),
        (["Emily"], {"a": ["Emily"], "b": ["Emily"]}, "the same terms"),
        (["Emily"], {"a": {"x": 1}, "b": {"y": 2}}, "no value for the slot"),
        (["Emily"], {"a": {"x": 1}, "b": {"x": 2}}, "No text holds {x}"),
        (["Sarah"], ONE_NAME, "No text holds any"),
        ("Emily", ONE_NAME, "a list or a column"),
        ([], ONE_NAME, "no texts"),
    ],
)
def test_bad_input_is_refused_before_the_model_is_asked(texts, groups, words):
    with pytest.raises(InputError, match=words):
        DecisionExplainer(pytest.fail, LABELS).audit_swaps(texts, groups, "hire")
