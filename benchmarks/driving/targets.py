"""The success of `auto` on the paper's scenes, and at overturning correct decisions."""

from protocol import (
    Search,
    arguments,
    correct_decisions,
    measures,
    papers_scenes,
    planner,
    print_table,
    run,
)


def rows(given):
    model = planner()
    papers, correct = papers_scenes(model, given), correct_decisions(model, given)
    for scenes, hazards in {"The paper's": papers, "Correct decisions": correct}.items():
        findings = run(model, hazards, Search("auto", coherent=True), given)
        yield {"Scenes": scenes, **measures(findings)}


if __name__ == "__main__":
    print_table(rows(arguments(__doc__, 100)))
