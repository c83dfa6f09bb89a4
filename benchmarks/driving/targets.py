"""Success on the paper's scenes, and at overturning correct decisions."""

from protocol import (
    REFINED,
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
    for scenes, hazards, name, search in [
        ("The paper's", papers, "`auto`", Search("auto")),
        ("The paper's", papers, "`auto`", Search("auto", coherent=True)),
        ("Correct decisions", correct, "`auto`", Search("auto", coherent=True)),
        ("The paper's", papers, "`drivex`", REFINED),
    ]:
        template = "coherent" if search.coherent else "paper"
        figures = measures(run(model, hazards, search, given))
        yield {"Scenes": scenes, "Template": template, "Method": name, **figures}


if __name__ == "__main__":
    print_table(rows(arguments(__doc__, 200)))
