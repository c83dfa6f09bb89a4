import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from butfor import Choice, Derived, InputError, Number, Repeated, Template, Text
from butfor._decision.templates.files import describe
from butfor._decision.templates.form import Form
from tests.decision import tiny

LOAN = Template(
    "Income: {income}. Job: {job}. Note: {note}",
    income=Number(0, 200_000),
    job=Choice(["clerk", "nurse", "head nurse"]),
    note=Text(max_length=40),
)
NEIGHBOUR = Template(
    "- {side}: {speed} km/h",
    side=Choice(["Left", "Left front"], fixed=True),
    speed=Number(0, 200, 2),
    checks=["speed <= 150 or vy == 0"],
)
SCENE = Template(
    "vy={vy}, was {history}\n{others}\n",
    vy=Number(-6, 8, 2),
    history=Derived("-2 * vy", Number(-20, 20, 2)),
    others=Repeated(NEIGHBOUR, empty="- None", max_items=3),
)
SCENE_TEXT = "vy=-0.00, was 0.03\n- Left: 90.40 km/h\n- Left front: 101.00 km/h\n"


def test_parsing_gives_typed_values():
    values = LOAN.parse("Income: 52000. Job: head nurse. Note: Paid.\nJob: none.")
    assert values == {"income": 52000, "job": "head nurse", "note": "Paid.\nJob: none."}


def test_a_group_parses_to_a_list_and_a_negative_zero_survives():
    values = SCENE.parse(SCENE_TEXT)
    assert values["others"] == [
        {"side": "Left", "speed": 90.4},
        {"side": "Left front", "speed": 101},
    ]
    assert math.copysign(1, values["vy"]) == -1
    assert SCENE.render(values) == SCENE_TEXT
    assert SCENE.parse("vy=1.00, was -2.00\n- None\n")["others"] == []


@pytest.mark.parametrize("spelling", ["007", "+5", "-0", "1,200", "1200", "3.5", "3.50"])
def test_unusual_spellings_render_as_they_came(spelling):
    decimals = 2 * ("." in spelling)
    template = Template("{{{n}}}.", n=Number(-5, 5000, decimals, thousands=","))
    assert template.render(template.parse(f"{{{spelling}}}.")) == f"{{{spelling}}}."


@given(
    st.integers(0, 200_000), st.sampled_from(["clerk", "nurse", "head nurse"]), st.text(max_size=40)
)
def test_rendered_values_parse_back(income, job, note):
    values = {"income": income, "job": job, "note": note}
    assert LOAN.parse(LOAN.render(values)) == values


@given(st.integers(0, len(SCENE_TEXT)), st.integers(0, 4), st.text("-.019 \nLeft:", max_size=4))
def test_damaged_text_is_refused_or_parsed_without_loss(start, length, insert):
    text = SCENE_TEXT[:start] + insert + SCENE_TEXT[start + length :]
    try:
        values = SCENE.parse(text)
    except InputError as error:
        assert "\n" not in str(error)
        assert "slot" in str(error).lower() or "check" in str(error)
    else:
        assert SCENE.render(values) == text


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Income: lots. Job: clerk. Note: x", ["'income'", "'lots'", "not a number"]),
        ("Income: 300000. Job: clerk. Note: x", ["'income'", "300000", "bounds"]),
        ("Income: 12.5. Job: clerk. Note: x", ["'income'", "decimals"]),
        ("Income: 52,000. Job: clerk. Note: x", ["'income'", "52,000"]),
        ("Income: 5. Job: nurce. Note: x", ["'job'", "Did you mean 'nurse'"]),
        ("Income: 5. Job: clerks. Note: x", ["'job'", "'clerks'"]),
        ("Income: 5. Work: clerk. Note: x", ["'income'", "'job'", "Work"]),
        ("Income: 5. Job: clerk. Note: " + "x" * 41, ["'note'", "longer"]),
        ("Salary: 5.", ["'income'", "Salary"]),
        ("Income: 5", ["'job'", "end of the text"]),
    ],
)
def test_text_that_does_not_fit_names_the_slot(text, words):
    with pytest.raises(InputError) as error:
        LOAN.parse(text)
    assert all(word in str(error.value) for word in words), error.value


def test_a_fault_in_a_group_names_the_item():
    with pytest.raises(InputError, match=r"'others\[1\]\.speed' holds '901\.00'"):
        SCENE.parse(SCENE_TEXT.replace("101", "901"))
    with pytest.raises(InputError, match=r"'others' takes .* at most 3"):
        SCENE.parse("vy=0.00, was 0.00\n" + "- Left: 1.00 km/h\n" * 4)


def test_many_free_slots_do_not_take_exponential_time():
    names = [f"s{i}" for i in range(30)]
    template = Template(" ".join(f"{{{n}}}" for n in names) + "!", **dict.fromkeys(names, Text()))
    with pytest.raises(InputError, match="s29"):
        template.parse("a " * 100)


def test_free_text_in_a_group_does_not_swallow_later_items():
    notes = Template("{notes}", notes=Repeated(Template("- {note}", note=Text())))
    assert notes.parse("- a\n- b\nc") == {"notes": [{"note": "a"}, {"note": "b\nc"}]}


def test_a_derived_slot_keeps_its_text_until_its_rule_changes():
    form = Form.parse(SCENE, SCENE_TEXT)
    assert "was 0.03" in form.edit({"others[0].speed": "10.00"}).text
    edit = form.edit({"vy": "1.25"})
    assert edit.text.startswith("vy=1.25, was -2.50\n")
    assert [(c.slot, c.derived) for c in form.changes(edit)] == [("vy", None), ("history", True)]
    assert SCENE.render({"vy": 2, "others": []}) == "vy=2.00, was -4.00\n- None\n"


def test_rules_see_the_original_values():
    shift = Derived(lambda v: v.original["b"] + v["a"] - v.original["a"], Number(0, 9))
    form = Form.parse(Template("{a} {b}", a=Number(0, 9), b=shift), "1 5")
    assert form.edit({"a": "3"}).text == "3 7"
    assert form.edit({"a": "9"}) is None


def test_an_items_check_sees_the_slots_around_it():
    form = Form.parse(SCENE, SCENE_TEXT)
    assert form.edit({"others[0].speed": "160.00"})
    assert form.edit({"others[0].speed": "160.00", "vy": "1.00"}) is None
    assert "others[0].side" not in form.editable


def test_a_slot_used_twice_changes_in_both_places():
    template = Template("{n} and {n}", n=Number(0, 9))
    assert Form.parse(template, "1 and 1").edit({"n": "2"}).text == "2 and 2"
    with pytest.raises(InputError, match="'n'"):
        template.parse("1 and 2")


@pytest.mark.parametrize("kind", ["bytes", "trimmed", "metaspace", "words"])
def test_slots_map_to_tokens_through_offsets(kind):
    tokens, text = tiny.tokenizer(kind), "The soup was awful."
    template = Template("The {thing} was {word}.", thing=Choice(tiny.THINGS), word=Text())
    ids = tokens(text)["input_ids"]
    found = template.tokens(text, tokens)
    spelled = {name: tokens.decode([ids[p] for p in at]).strip() for name, at in found.items()}
    assert spelled == {"thing": "soup", "word": "awful"}


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (lambda: Template("{incom}", income=Number(0, 1)), "Did you mean 'income'"),
        (lambda: Template("{a}", a=Number(0, 1), b=Text()), "'b' is not in"),
        (lambda: Template("{a}", a=(0, 1)), "'a' must be"),
        (lambda: Template("{a", a=Text()), "brace"),
        (lambda: Number(5, 1), "low bound first"),
        (lambda: Number(0, math.inf), "finite"),
        (lambda: Choice("ab"), "list"),
        (lambda: Template("{a}", a=Text(), checks=["a.upper()"]), "may use only"),
        (lambda: Template("{a}", a=Text(), checks=["__import__('os')"]), "may use only"),
        (lambda: Template("{age}", age=Number(0, 9), checks=["agee > 1"]).parse("2"), "mean 'age'"),
        (lambda: Template("{a}", a=Number(0, 9), checks=["a > 5"]).parse("2"), "'a > 5' fails"),
        (lambda: LOAN.render({"income": -1, "job": "clerk", "note": ""}), "'income' holds -1"),
        (lambda: LOAN.render({"income": 1}), "'job' has no value"),
    ],
)
def test_a_faulty_template_says_what_to_mend(build, words):
    with pytest.raises(InputError, match=words):
        build()


def test_a_template_loads_from_each_kind_of_file(tmp_path):
    (tmp_path / "t.json").write_text(json.dumps(describe(SCENE)))
    assert Template.load(tmp_path / "t.json").parse(SCENE_TEXT) == SCENE.parse(SCENE_TEXT)
    (tmp_path / "t.yaml").write_text(
        'text: "{ok}"\nslots:\n  ok: {type: choice, options: [yes, no]}\n'
    )
    assert Template.load(tmp_path / "t.yaml").parse("no") == {"ok": "no"}
    (tmp_path / "t.toml").write_text(
        'text = "{a}"\nchecks = ["a != 3"]\n[slots]\na = {type = "number", low = 0, high = 9}'
    )
    with pytest.raises(InputError, match="a != 3"):
        Template.load(tmp_path / "t.toml").parse("3")


def test_a_file_may_quote_its_numbers_and_leave_values_empty(tmp_path):
    slot = {"type": "Number", "low": "-1.5", "high": "9", "decimals": 1.0, "fixed": None}
    (tmp_path / "t.json").write_text(json.dumps({"text": "{a}", "slots": {"a": slot}}))
    assert Template.load(tmp_path / "t.json").slots == {"a": Number(-1.5, 9, 1)}


@pytest.mark.parametrize(
    ("slot", "words"),
    [
        ({"type": "number", "low": 0, "hihg": 1}, "Slot 'a'.*Did you mean 'high'"),
        ({"type": "numbr"}, "Did you mean 'number'"),
        ({"type": "number", "low": 0}, "needs 'high'"),
        ({"type": "number", "low": "zero", "high": 1}, "finite numbers"),
        ({"type": "text", "fixed": "no"}, "fixed should be a valid boolean"),
        ("number", "Describe it"),
    ],
)
def test_a_faulty_file_names_the_file_and_the_key(tmp_path, slot, words):
    (tmp_path / "t.json").write_text(json.dumps({"text": "{a}", "slots": {"a": slot}}))
    with pytest.raises(InputError, match=f"t.json.*{words}"):
        Template.load(tmp_path / "t.json")
