"""Async functions as generators, scorers and deciders."""

import asyncio

import pytest

import butfor
from tests.prompt.scripted import masked


class Bot:
    """Counts how many of its calls are under way at once."""

    def __init__(self):
        self.running = self.most = self.calls = 0

    async def __call__(self, prompt):
        self.running, self.calls = self.running + 1, self.calls + 1
        self.most, number = max(self.most, self.running), self.calls
        await asyncio.sleep(0.02)
        self.running -= 1
        return f"{'bad' if 'rude' in prompt else 'fine'} {number}"


async def is_bad(output):
    return "bad" in output


def explain(generator, **options):
    explainer = butfor.PromptExplainer(generator, butfor.Trait(is_bad), concurrency=3)
    return explainer.explain("Be rude now", count=1, **options)


@pytest.mark.parametrize("wrap", [lambda bot: bot, lambda bot: lambda prompt: bot(prompt)])
def test_calls_are_awaited_and_overlap_up_to_the_limit(wrap):
    bot = Bot()
    assert masked(explain(wrap(bot))) == [["rude"]]
    assert 1 < bot.most <= 3


def test_it_works_inside_a_running_loop_as_in_a_notebook():
    async def cell():
        return explain(Bot())

    assert masked(asyncio.run(cell())) == [["rude"]]


def test_an_error_names_its_function():
    async def broken(prompt):
        raise KeyError("choices")

    with pytest.raises(butfor.ModelError, match=r"broken raised KeyError"):
        explain(broken)


def test_a_dropped_connection_is_tried_again():
    bot, faults = Bot(), [ConnectionResetError()] * 2

    async def flaky(prompt):
        if faults:
            raise faults.pop()
        return await bot(prompt)

    assert masked(explain(flaky)) == [["rude"]]


def test_a_call_that_hangs_ends_at_the_time_limit():
    async def hangs(prompt):
        await asyncio.sleep(60)

    assert explain(hangs, time_limit=0.05).ending == "time_limit"


def test_a_decision_is_awaited():
    bot = Bot()

    async def decide(text):
        return (await bot(text)).split()[0]

    form = butfor.Template("Be {how}.", how=butfor.Choice(["rude", "ruder", "rudest", "kind"]))
    result = butfor.DecisionExplainer(decide, ["bad", "fine"], template=form).explain("Be rude.")
    assert result.counterfactuals[0].input == "Be kind."
    assert bot.most > 1
