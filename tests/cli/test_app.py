import pytest


def test_the_bare_command_lists_the_others(cli):
    run = cli()
    assert run.status == 2
    assert "tabular" in run.err and "decision" in run.err


@pytest.mark.parametrize(
    ("arguments", "words"),
    [("tabular", "Missing argument"), ("tabular rows.csv --target 1", "Missing option")],
)
def test_a_required_field_of_a_group_is_asked_for(cli, arguments, words):
    run = cli(*arguments.split())
    assert run.status == 2 and words in run.err


@pytest.mark.parametrize("command", ["tabular", "prompt", "decision", "driving audit"])
def test_help_lists_the_shared_options_under_their_panel(cli, command):
    run = cli(*command.split(), "--help")
    assert run.status == 0
    assert "--workers" in run.out.split("─ Run ─")[1]
