"""One result as styled terminal text, which reads as well without its colours."""

from collections.abc import Iterable

from rich.text import Text

from butfor._core.results import Counterfactual, Result
from butfor._report import advice, proofs, wording
from butfor._report.diffs import Piece, outline, pair_in
from butfor._report.shared_notes import SharedNotes, without
from butfor._report.terms import heading

_STYLES = {"": "", "name": "bold", "before": "red", "after": "green", "dim": "dim"}
_MOST_OF_A_TEXT = 300


def describe(result: Result) -> Text:
    lines: list[list[Piece]] = []
    if result.kind != "tabular":
        lines += _original(result)
    if headline := wording.headline(result):
        lines.append([(headline, "")])
    if output := wording.typical_output(result.evidence):
        lines.append([(f"     Typical output: {wording.quoted(output.strip(), 200)}", "dim")])
    for number, counterfactual in enumerate(result.counterfactuals, 1):
        lines += _counterfactual(result, counterfactual, f"{number:>3}. ")
    if guarantee := wording.guarantee(result):
        lines.append([(guarantee, "dim")])
    if result.status != "found":
        status = wording.STATUS[result.status].capitalize()
        lines.append([(f"{status}: ", "name"), (wording.why(result), "")])
    lines += [[(line, "dim" * bool(n))] for n, line in enumerate(proofs.proof_lines(result))]
    if result.closest_miss and not result.counterfactuals:
        lines += _counterfactual(result, result.closest_miss, "  Closest miss, not an answer: ")
    lines += [
        [(line, "dim" if n else "name")] for n, line in enumerate(wording.part_effects(result))
    ]
    if result.reasons:
        lines.append([("Main reasons:", "name")])
    for reason in result.reasons:
        words, prospect = advice.reason_line(result, reason), advice.PROSPECTS[reason.prospect]
        lines.append([(f"   - {words}", ""), (f" ({prospect})", "dim")])
    lines += [[(f"Note: {note}", "dim")] for note in result.notes]
    return Text("\n").join(map(_line, lines))


def described(results: Iterable[Result]) -> str:
    """Without colours, each under its identifier if it has one. It reads `results` twice."""
    shared = SharedNotes()
    for result in results:
        shared.add(result)
    told = shared.done()
    blocks = [
        f"{wording.printable(heading(result, None))}\n{describe(without(result, told)).plain}"
        for result in results
    ]
    blocks += ["\n".join(wording.printable(f"Note: {note}") for note in told)] * bool(told)
    return "\n\n".join(block.removeprefix("\n") for block in blocks)


def _line(pieces: Iterable[Piece]) -> Text:
    return Text.assemble(*((wording.printable(text), _STYLES[mark]) for text, mark in pieces))


def _original(result: Result) -> list[list[Piece]]:
    label = "Prompt" if result.kind == "prompt" else "Input"
    return [
        [
            (f"{wording.capitalized(role or label)}: ", "name"),
            (wording.quoted(text, _MOST_OF_A_TEXT), ""),
        ]
        for role, text in outline(result.original)
    ]


def _counterfactual(result: Result, answer: Counterfactual, lead: str) -> list[list[Piece]]:
    effect = (f" ({wording.effect(result, answer)})", "dim")
    lines = [[(lead, ""), *wording.instruction(result, answer), effect]]
    lines += [[(f"     {remark}", "dim")] for remark in advice.remarks(result, answer)]
    if result.kind == "decision":
        texts = pair_in(answer.input) or [answer.input]
        lines += [[(f'     "{text}"', "")] for text in texts if len(text) <= _MOST_OF_A_TEXT]
    if unproven := wording.unproven(answer):
        lines.append([(f"     {unproven}", "dim")])
    if output := wording.typical_output(answer.evidence):
        lines.append([(f"     Typical output: {wording.quoted(output.strip(), 200)}", "dim")])
    return lines
