import pytest


@pytest.mark.llm
def test_the_demo_explains_a_loan_a_prompt_and_a_decision(cli):
    run = cli("demo")
    assert run.status == 0
    _, loan, prompt, decision = run.out.split("?\n")
    assert "synthetic" in loan
    assert 'The model says "rejected"' in loan
    assert "  1. " in loan
    assert "late payments from" not in loan
    for part in ("This brings borrowing", "bare minimum", "[P1] late payments: 2"):
        assert part in loan
    assert 'Mask "disappointing"' in prompt
    assert 'The model says "negative"' in decision
    assert "  1. Replace " in decision
