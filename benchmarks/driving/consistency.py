"""Whether the trajectory follows a flipped intention (the paper's Table 5)."""

from protocol import (
    REFINED,
    TEST_SEED,
    Search,
    arguments,
    papers_scenes,
    planner,
    print_table,
    run,
    share,
)

from butfor import driving


def row(name, records, plans):
    scores = driving.score_plans(records, plans)
    return {
        "Input": name,
        "Plans": scores.scenes,
        "Consistent": share(scores.consistent, len(plans)),
    }


def rows(given):
    model, records = planner(), driving.generate_scenes(1000, seed=TEST_SEED)
    yield row("Unedited scenes", records, model.plan_many(record.scene for record in records))
    hazards = papers_scenes(model, given)
    for search in (REFINED, Search("auto")):
        flips = [one for one in run(model, hazards, search, given) if one.scene]
        edited = [driving.Record(one.scene) for one in flips]
        yield row(f"Counterfactuals of `{search.method}`", edited, [one.plan for one in flips])


if __name__ == "__main__":
    print_table(rows(arguments(__doc__, 200)))
