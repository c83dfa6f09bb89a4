import copy

import pytest
import torch
from transformers import AutoTokenizer

from butfor import driving
from butfor.driving._planners.forcing import Forcer, Form, has_strayed, token_pieces


def test_a_broken_trajectory_is_written_again_and_the_decision_stays(planner, dangerous):
    def end_early(module, inputs, logits):
        """Wherever a further point should follow, the list closes."""
        goes_on = torch.isin(logits.argmax(-1), separators)
        logits[..., closing] += 1000 * goes_on

    tokens = planner.tokenizer.convert_tokens_to_ids
    separators, closing = torch.tensor(tokens([f"{n}), " for n in range(10)])), tokens(')]"')
    sloppy = copy.deepcopy(planner)
    sloppy.model.lm_head.register_forward_hook(end_early)
    records = dangerous[:4]
    usual, plans = (one.plan_many(record.scene for record in records) for one in (planner, sloppy))
    assert [plan.forced for plan in usual + plans] == [None] * 4 + ["trajectory"] * 4
    assert [plan.text for plan in plans] == [plan.text for plan in usual]
    scores = driving.score_plans(records, plans)
    assert (scores.forced, scores.unreadable) == (4, 0)


def test_a_forced_number_is_one_that_a_car_could_reach():
    form = Form('Intention: "0')
    form.rest = '0: Keep lane"\n  - Trajectory: "[(24.98,-0.02), (48.82,0.01), (172.82,9.01), ('
    assert form.allows("96.04,") and form.allows("240.04,-3.50)")
    assert not form.allows("960") and not form.allows("96.04,60")
    ends = [(240.04, -3.5), (9604.1, 0), (96.04, 60)]
    plans = [driving.Plan(0, ((24, 0), (48, 0), (72, 0), end), "") for end in ends]
    assert list(map(has_strayed, plans)) == [False, True, True]


def test_an_untrained_planner_is_readable(dangerous):
    untrained = driving.Planner(driving.train_planner(steps=1))
    for plan in untrained.plan_many(record.scene for record in dangerous[:2]):
        assert plan.forced == "intention" and plan.intention in (0, 1, 2)
        assert driving.Plan.parse(plan.text).trajectory == plan.trajectory is not None


@pytest.mark.llm
def test_any_scores_give_a_readable_answer_under_a_general_tokenizer():
    pieces = token_pieces(AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct"))
    form = Form("I would rather not say.")
    forcer = Forcer([form], pieces)
    scores = torch.randn(1, len(pieces) + 8, generator=torch.Generator().manual_seed(0))
    scores[0, [len(piece) > 2 for piece in pieces] + [False] * 8] -= 3  # Keeps the test quick.
    while not forcer.has_ended(torch.zeros(1), None):
        forcer(None, scores)
    plan = driving.Plan.parse(form.start + form.rest)
    assert plan.intention in (0, 1, 2) and len(plan.trajectory) == 4
