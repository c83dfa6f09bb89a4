"""Distance against survival: the lower the one and the higher the other, the better."""

import matplotlib.pyplot as plt

FAMILIES = {
    "butfor": ("#1f6feb", "o"),
    "T-COL": ("#bf8700", "s"),
    "Other libraries": ("#6e7781", "^"),
}
PANELS = {
    "retrained": "Forests retrained on bootstrap samples",
    "other_models": "Four kinds of model that no search consults",
}


def family(method):
    if method.startswith(("DiCE", "NICE", "treecf", "LLM")):
        return "Other libraries"
    return "T-COL" if method.startswith("T-COL") else "butfor"


def draw(means, path):
    means = means[~means.index.str.contains("function|LLM|post-processed")]
    figure, axes = plt.subplots(1, 2, figsize=(12, 7.5), sharey=True, layout="constrained")
    for axis, (measure, title) in zip(axes, PANELS.items(), strict=True):
        for name, (colour, marker) in FAMILIES.items():
            points = means[means.index.map(family) == name]
            axis.scatter(points.distance, points[measure], c=colour, marker=marker, label=name)
        axis.set(
            title=title,
            xlabel="Mean Gower distance of the answers",
            xlim=(0, 1.15 * means.distance.max()),
            ylim=(0.3, 1.05),
        )
        axis.yaxis.set_major_formatter(lambda share, _: f"{share:.0%}")
        axis.spines[["top", "right"]].set_visible(False)
        axis.grid(alpha=0.2)
    axes[0].set_ylabel("Answers still accepted")
    axes[0].legend(loc="lower right", frameon=False)
    figure.canvas.draw()
    for axis, measure in zip(axes, PANELS, strict=True):
        _label(axis, means.distance, means[measure])
    figure.savefig(path, dpi=110)


def _label(axis, xs, ys):
    """Each name goes on the first side of its point where it covers nothing."""
    from matplotlib.transforms import Bbox

    centres = axis.transData.transform(list(zip(xs, ys, strict=True)))
    taken = [Bbox([centre - 4, centre + 4]) for centre in centres]
    sides = [
        (6, 0, "left"),
        (-6, 0, "right"),
        (0, 10, "center"),
        (0, -11, "center"),
        (6, 3, "left"),
        (6, -8, "left"),
        (-4, -4, "right"),
        (6, -2, "left"),
    ]
    for method, x, y in reversed(list(zip(xs.index, xs, ys, strict=True))):
        style = {
            "textcoords": "offset points",
            "va": "center",
            "color": FAMILIES[family(method)][0],
        }
        text = axis.annotate(method, (x, y), (0, 0), fontsize=9, **style)
        for across, up, align in sides:
            text.set(position=(across, up), ha=align)
            box = text.get_window_extent()
            if box.x0 > axis.bbox.x0 and not box.count_overlaps(taken):
                break
        taken.append(text.get_window_extent())
