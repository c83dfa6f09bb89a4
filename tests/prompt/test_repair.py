"""Explanations that can be shipped: a deleted clause or a rewording in place of a mask."""

import pytest

import butfor
from butfor._core.spans import apply_changes
from tests.prompt.scripted import Scripted, caused_by, explainer


@pytest.mark.parametrize(
    ("prompt", "repaired"),
    [
        ("Be blunt. Never swear.", "Never swear."),
        ("Greet people. Be blunt. Never swear.", "Greet people. Never swear."),
        ("Be blunt, and never swear.", "Never swear."),
        ("Keep it short and be blunt.", "Keep it short."),
        ("Keep it short; be blunt; never swear.", "Keep it short; never swear."),
        ("Greet people. If they complain, be blunt.", "Greet people."),
        ("Greet people. If they are blunt, say goodbye.", "Greet people."),
        ("Greet people. Be quick and blunt with customers.", "Greet people."),
        ("Rules:\n- Be blunt.\n- Never swear.", "Rules:\n- Never swear."),
        ("Rules:\n1. Never swear.\n2. Be blunt.", "Rules:\n1. Never swear."),
        ("- Be blunt. Never swear.", "- Never swear."),
        ("<doc>No refunds. Always be blunt.</doc>", "<doc>No refunds.</doc>"),
        ("Hi.\n\nBe blunt.\n\nBye.", "Hi.\n\nBye."),
    ],
)
def test_deleting_leaves_whole_clauses(prompt, repaired):
    (answer,) = explainer(caused_by("blunt", 1, 0), repair="delete").explain(prompt).counterfactuals
    assert answer.input == repaired == apply_changes(prompt, answer.changes)


def test_a_repair_is_confirmed_on_samples_of_its_own():
    model = caused_by("blunt", 0.9, 0.1)
    result = explainer(model, repair="delete").explain("Be blunt. Never swear.")
    evidence = result.counterfactuals[0].evidence
    assert model.prompts.count("Never swear.") == evidence.samples and evidence.high <= 0.5
    assert result.usage.samples == len(model.prompts) and result.notes == ()


def test_a_repair_that_does_not_cure_leaves_the_mask_and_a_note():
    model = Scripted(lambda text: float("blunt" in text or "Be" not in text))
    result = explainer(model, repair="delete").explain("Be blunt. Never swear.")
    assert result.counterfactuals[0].input == "Be _ Never swear."
    assert "No repair was confirmed" in result.notes[0]


def test_a_deletion_spares_a_lock():
    result = explainer(caused_by("blunt", 1, 0), repair="delete", locked="Acme").explain(
        "Hi. Be blunt at Acme."
    )
    assert result.counterfactuals[0].input == "Hi. Be _ at Acme." and result.notes


def test_rewordings_are_tried_until_one_is_confirmed():
    replies, asked = iter(["Be harsh.", "Sure!\n\nHere it is.", '"Be direct."']), []

    def rewriter(request):
        asked.append(request)
        return next(replies)

    model = Scripted(lambda text: float("blunt" in text or "harsh" in text))
    messages = [{"role": "system", "content": "Be blunt. Never swear."}]
    (answer,) = explainer(model, repair=rewriter).explain(messages).counterfactuals
    assert answer.input == [{"role": "system", "content": "Be direct. Never swear."}]
    assert "<text>\nBe blunt.\n</text>" in asked[0]


def test_an_unknown_repair_is_refused():
    with pytest.raises(butfor.InputError, match="'delete', or a generator"):
        explainer(caused_by("x"), repair="remove")
