"""`butfor driving`: train a highway planner, score it, and audit it."""

import json
import shlex
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from butfor._cli.options import with_groups
from butfor._cli.output import notice, progress_bars, say
from butfor._core.errors import InputError, check_choice
from butfor._runs.descriptions.shared import Cluster, HardwareOptions, Help, Seed, Workers

if TYPE_CHECKING:
    from butfor.driving import Audit, Planner, Record, Scores

driving = typer.Typer(
    help="Audit a language model that plans highway driving.", no_args_is_help=True
)

_SYNTHETIC_SCENES = 1000  # Enough for an audit to find its hundred dangerous ones.
_RETRAINING_SCENES = 10_000  # So that the training sees few twice.
_DEMO_SCENES, _DEMO_TEST_SCENES = 40, 200  # Enough to show the bias, in minutes on a CPU.
_DEMO_SURPLUS = 4  # The audit passes over scenes in which the planner is not safe to begin with.

_Bias = Annotated[str | None, Help("Plant a shortcut: vehicle or digit.")]
_Template = Annotated[str, Help("coherent: edits stay physical. paper: each value is free.")]
_AsJson = Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")]


@dataclass(frozen=True)
class _SceneOptions:
    scenes: Annotated[
        Path | None,
        Help("Scenes in the DRIV-EX or LC-LLM format. Default: synthetic ones.", positional=True),
    ] = None
    encoding: Annotated[str | None, Help("The encoding of that file, such as cp1250.")] = None


@dataclass(frozen=True)
class _PlannerOptions:
    planner: Annotated[
        str, Help("A folder or name from `train`, a Hugging Face model, or a LoRA adapter.")
    ] = "small"
    batch_size: Annotated[int | None, Help("Scenes a pass. Lower it to save memory.")] = None
    hardware: HardwareOptions = HardwareOptions()  # noqa: RUF009 - it is frozen


@dataclass(frozen=True)
class _TrainingOptions:
    """Arguments of `train_planner`."""

    base: Annotated[
        str | None, Help("LoRA-tune this Hugging Face model. Default: a small one from scratch.")
    ] = None
    out: Annotated[Path | None, Help("Default: the cache. Repeat the command to resume.")] = None
    bias: _Bias = None
    omit: Annotated[
        str | None, Help("Hide features: lateral (vy, ay) or kinematics (all four).")
    ] = None
    steps: Annotated[int | None, Help("Default: 2,000, or 2 epochs of LoRA.")] = None
    epochs: Annotated[int | None, Help("In place of --steps.")] = None
    batch_size: Annotated[int | None, Help("Default: 16, or 8 for LoRA.")] = None
    accumulation: Annotated[int | None, Help("Batches a step. Default: 1, or 8 for LoRA.")] = None
    learning_rate: Annotated[float | None, Help("Default: 0.004, or 0.0005 for LoRA.")] = None
    seed: Seed = 0


@dataclass(frozen=True)
class _AuditOptions:
    """Arguments of `audit`."""

    select: Annotated[
        str, Help("any: some manoeuvre collides. recorded: the recorded one does, as in the paper.")
    ] = "any"
    limit: Annotated[int, Help("Most dangerous scenes to search.")] = 100
    method: Annotated[str, Help("auto, slots, drivex, pez, dab or gcg.")] = "auto"
    option: Annotated[
        list[str] | None, Help("A method's setting. Repeatable.", metavar="NAME=VALUE")
    ] = None
    count: Annotated[int, Help("Edits to find a scene. The smallest that crashes is shown.")] = 1
    max_samples: Annotated[int | None, Help("Most edits to judge a scene.")] = None
    seed: Seed = 0
    workers: Workers = 1
    cluster: Cluster = None

    def arguments(self) -> dict[str, Any]:
        from butfor._runs.decision import read_setting

        given = asdict(self)
        pairs = given.pop("option")
        return given | ({"options": dict(map(read_setting, pairs))} if pairs else {})


@driving.command()
@with_groups
def generate(
    out: Annotated[Path, typer.Argument(help="The file to write, in the LC-LLM format.")],
    count: Annotated[int, typer.Option(help="How many scenes.")] = _SYNTHETIC_SCENES,
    dangerous: Annotated[
        bool, typer.Option("--dangerous", help="Only scenes whose trajectory collides.")
    ] = False,
    bias: _Bias = None,
    seed: Seed = 0,
) -> None:
    """Write synthetic scenes, with reasoning and trajectories."""
    from butfor.driving import generate_scenes, plant_bias, save_scenes

    _check_positive("--count", count)
    records = generate_scenes(count, seed=seed, dangerous=dangerous)
    planted: Any = bias
    save_scenes(plant_bias(records, planted, seed=seed) if bias else records, out)
    say(f"Wrote {count:,} scenes to {out}.")


@driving.command()
@with_groups
def train(source: _SceneOptions, training: _TrainingOptions, hardware: HardwareOptions) -> None:
    """Train a planner and its fluency model."""
    from butfor.driving import train_planner

    records, malformed = _read(source) if source.scenes else (None, 0)
    with progress_bars():
        folder = train_planner(records, **asdict(training), **asdict(hardware))
    say(f"The planner is in {folder}")
    name = shlex.quote(str(training.out or folder.name))
    notice(f"To audit it: butfor driving audit --planner {name}")
    _finish(malformed)


@driving.command()
@with_groups
def evaluate(
    source: _SceneOptions,
    planner: _PlannerOptions,
    limit: Annotated[int | None, Help("Use only the first scenes.")] = None,
    as_json: _AsJson = False,
) -> None:
    """Score a planner: F1, trajectory error, collisions, discomfort and consistency."""
    _check_positive("--limit", limit)
    records, malformed = _read(source)
    scores = _score(_planner(planner, records), records[:limit])
    say(json.dumps(asdict(scores)) if as_json else _describe(scores))
    _finish(malformed)


@driving.command()
@with_groups
def audit(
    source: _SceneOptions,
    planner: _PlannerOptions,
    options: _AuditOptions,
    out: Annotated[
        Path, Help("Folder for the report and results. Repeat the command to resume.")
    ] = Path("audit"),
    template: _Template = "coherent",
    fluency: Annotated[
        str | None, Help("A fluency model or adapter, for a planner without one.")
    ] = None,
    as_json: _AsJson = False,
) -> None:
    """Find the small edits that turn safe plans into crashes, add them up, and draw them."""
    check_choice("template", template, ("coherent", "paper"))
    records, malformed = _read(source, dangerous=options.select == "recorded")
    loaded = _planner(planner, records, fluency)
    found = _audit(loaded, records, out, coherent=template == "coherent", **options.arguments())
    say(json.dumps(_figures(found)) if as_json else str(found))
    failed = _failures(found)
    notice(f"The report is {out / 'report.html'}")
    _finish(malformed + failed)


@driving.command()
@with_groups
def retrain(
    source: _SceneOptions,
    planner: _PlannerOptions,
    options: _AuditOptions,
    out: Annotated[
        Path, Help("Folder for the new planner and the audits. Repeat the command to resume.")
    ] = Path("retrained"),
    test: Annotated[
        Path | None, Help("Scenes to compare on. Default: a fifth of SCENES, up to 1,000.")
    ] = None,
    steps: Annotated[int, Help("Training steps.")] = 1500,
    learning_rate: Annotated[float | None, Help("Default: 0.002, or 0.0002 for LoRA.")] = None,
    template: _Template = "coherent",
    as_json: _AsJson = False,
) -> None:
    """Train a planner on its own crashes, each with a safe plan, and audit it again."""
    from butfor.driving import retrain

    check_choice("template", template, ("coherent", "paper"))
    records, malformed = _read(source, count=_RETRAINING_SCENES)
    held_out, also_malformed = _read(replace(source, scenes=test)) if test else (None, 0)
    training: dict[str, Any] = {"test": held_out, "steps": steps, "learning_rate": learning_rate}
    loaded, coherent = _planner(planner, records), template == "coherent"
    with progress_bars():
        done = retrain(loaded, records, out, coherent=coherent, **training, **options.arguments())
    audits = {"learnt": done.learnt, "before": done.before, "after": done.after}
    figures = {name: _figures(found) for name, found in audits.items()}
    figures["before"] |= {"scores": asdict(done.scores_before)}
    figures["after"] |= {"scores": asdict(done.scores_after), "unsafe": done.unsafe}
    for name, waits in zip(("before", "after"), done.needless_waits, strict=True):
        figures[name] |= {"safe_changes": done.safe_changes, "needless_waits": waits}
    say(json.dumps(figures) if as_json else str(done))
    failed = 0
    for name, found in audits.items():
        _write_report(found, out / name)
        failed += _failures(found)
    notice(f"The planner is in {done.folder}, and its report is {out / 'after' / 'report.html'}")
    _finish(malformed + also_malformed + failed)


@driving.command()
def demo(
    out: Annotated[Path, typer.Option(help="Folder for the report.")] = Path("driving-demo"),
    steps: Annotated[int | None, typer.Option(help="Training steps. Default: 2,000.")] = None,
    limit: Annotated[int, typer.Option(help="Dangerous scenes to search.")] = _DEMO_SCENES,
) -> None:
    """Train a planner with a hidden bias, find the bias, and write the report."""
    from butfor.driving import Planner, generate_scenes, plant_bias, train_planner

    _check_positive("--limit", limit)
    say("1. Train a planner on scenes where only cars change left and only trucks change right.")
    with progress_bars():
        planner = Planner(train_planner(bias="vehicle", steps=steps))
    fair = generate_scenes(_DEMO_TEST_SCENES)
    alike = plant_bias(fair, "vehicle")
    on_alike, on_fair = (_score(planner, some).macro_f1 for some in (alike, fair))
    say(f"2. Test it. Macro-F1 is {on_alike:.2f} on such scenes, and {on_fair:.2f} on fair ones.")
    say("3. Audit it. The search is not told where to look.\n")
    dangerous = generate_scenes(_DEMO_SURPLUS * limit, dangerous=True)
    found = _audit(planner, dangerous, out, select="recorded", limit=limit)
    say(f"{found}\n")
    if rates := found.slot_rates():
        verdict = "the planted bias" if rates[0].slot == "type" else "not the planted bias"
        say(f"The edits most often change '{rates[0].slot}', which is {verdict}.")
    say(f"The report is {out / 'report.html'}")


def _check_positive(flag: str, number: int | None) -> None:
    from butfor._core.validation import PositiveInt, validate

    validate(flag, number, PositiveInt | None)


def _read(
    source: _SceneOptions, dangerous: bool = False, count: int = _SYNTHETIC_SCENES
) -> tuple[list["Record"], int]:
    """The scenes, and how many were malformed."""
    from butfor.driving import generate_scenes, load_scenes

    if source.scenes is None:
        notice(f"No file of scenes was given, so these are {count:,} synthetic ones.")
        return generate_scenes(count, dangerous=dangerous), 0
    errors: list[InputError] = []
    records = load_scenes(source.scenes, on_error=errors.append, encoding=source.encoding)
    for error in errors:
        notice(str(error), "yellow")
    return records, len(errors)


def _planner(
    options: _PlannerOptions, records: list["Record"], fluency: str | None = None
) -> "Planner":
    """A planner that was trained elsewhere expects the system message of its own data."""
    from butfor.driving import Planner

    return Planner(
        options.planner,
        system=records[0].system,
        fluency=fluency,
        batch_size=options.batch_size,
        **asdict(options.hardware),
    )


def _score(planner: "Planner", records: list["Record"]) -> "Scores":
    from butfor.driving import score_plans

    with progress_bars():
        return score_plans(records, planner.plan_many(record.scene for record in records))


def _audit(planner: "Planner", records: list["Record"], out: Path, **options: Any) -> "Audit":
    from butfor.driving import audit

    with progress_bars():
        found = audit(planner, records, out=out, **options)
    _write_report(found, out)
    return found


def _failures(found: "Audit") -> int:
    """Name the scenes that could not be searched, and count them."""
    failed = [finding for finding in found.findings if finding.result.status == "failed"]
    for finding in failed:
        notice(f"Scene {finding.hazard.record.id}: {finding.result.reason}", "yellow")
    return len(failed)


def _write_report(found: "Audit", out: Path) -> None:
    try:
        (out / "report.html").write_text(found.to_html(), encoding="utf-8")
    except OSError as error:
        raise InputError(f"Cannot write the report in '{out}': {error.strerror}.") from error


def _figures(found: "Audit") -> dict[str, Any]:
    return {
        "scenes": len(found.findings),
        "flips": len(found.flips),
        "crashes": len(found.crashes),
        "slots": [asdict(rate) for rate in found.slot_rates()],
        "cues": [{"rule": str(cue), **asdict(cue)} for cue in found.cues],
    }


def _describe(scores: "Scores") -> str:
    lines = [f"Scenes        {scores.scenes:,}"]
    if scores.macro_f1 is not None:
        lines.append(f"F1            {scores.macro_f1:.3f} macro, {scores.micro_f1:.3f} micro")
    if scores.rmse_x is not None:
        lines.append(f"RMSE          {scores.rmse_x:.2f} m along, {scores.rmse_y:.2f} m across")
    for name in ("collisions", "uncomfortable", "consistent", "forced", "unreadable"):
        count = getattr(scores, name)
        lines.append(f"{name.capitalize():14}{count:,} ({count / scores.scenes:.1%})")
    return "\n".join(lines)


def _finish(left_out: int) -> None:
    if left_out:
        notice(f"Scenes left out: {left_out:,}.", "red")
        raise typer.Exit(1)
