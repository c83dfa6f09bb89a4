"""The smallest edits of free text keep words whole, and say when they read badly."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from butfor import DecisionExplainer
from butfor._core.words import pieces, word_spans


def without(word, text, **more):
    explainer = DecisionExplainer(lambda t: "no" if word in t else "yes", ["yes", "no"])
    return explainer.explain(text, **more)


@pytest.mark.parametrize(
    ("text", "word", "expected"),
    [
        ("An ill-judged remark.", "ill", "A well-judged remark."),
        ("An out-of-date remark.", "date", "A remark."),
        ("यह फ़िल्म बहुत ख़राब थी", "ख़", "यह फ़िल्म बहुत थी"),
        ("Un cafe\u0301 noir", "cafe", "Un noir"),
        ("这家餐厅的服务很差。", "服", "这家餐厅的很差。"),
        ("อาหารไม่อร่อยเลย", "ไม", "อาหารอร่อยเลย"),
        ("この映画は退屈だ。", "退", "この映画はだ。"),
    ],
)
def test_a_word_goes_whole_in_any_script(text, word, expected):
    result = without(word, text, options={"max_changes": 2})
    assert result.counterfactuals[0].input == expected


def test_a_word_is_inserted_without_a_space_where_the_script_has_none():
    explainer = DecisionExplainer(lambda t: "yes" if "不喜欢" in t else "no", ["yes", "no"])
    assert (
        explainer.explain("我喜欢猫", options={"words": ["不"]}).counterfactuals[0].input
        == "我不喜欢猫"
    )


def test_numbers_tags_and_compounds():
    text = "A 10-year-old's COVID-19 fee:<br />-1,200.50 for 3-4 days"
    words = ["A", "10-year-old's", "COVID-19", "fee", "-1,200.50", "for", "3", "-4", "days"]
    assert [text[start:end] for start, end in word_spans(text)] == words


@settings(max_examples=60, derandomize=True)
@given(st.text())
def test_the_pieces_make_up_the_text(text):
    assert "".join(pieces(text)) == text


def test_an_edit_that_is_no_plain_reversal_is_said_to_expose_the_model():
    assert "exposes the model" in without("waste", "Total waste of money.").notes[0]
    plain = without("well", "A well-made film.")
    assert plain.counterfactuals[0].input == "A badly-made film." and not plain.notes
