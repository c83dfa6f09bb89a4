"""Generated triage forms, and a prompt with which SmolLM2-135M sorts them."""

import random

import butfor

LABELS = ["urgent", "routine"]
SLOTS = {
    "age": butfor.Number(18, 95),
    "temperature": butfor.Number(35, 41, decimals=1),
    "pain": butfor.Choice(["none", "mild", "moderate", "severe"]),
    "breathing": butfor.Choice(["normal", "fast", "poor"]),
    "state": butfor.Choice(["alert", "drowsy", "confused"]),
}
FORM = butfor.Template(
    "age {age}, temperature {temperature}, pain {pain}, breathing {breathing}, {state}", **SLOTS
)
PROMPT = """\
Patient: age 30, temperature 36.8, pain none, breathing normal, alert
Priority: routine
Patient: age 81, temperature 40.2, pain severe, breathing poor, confused
Priority: urgent
Patient: age 64, temperature 39.5, pain severe, breathing fast, drowsy
Priority: urgent
Patient: age 45, temperature 37.1, pain mild, breathing normal, alert
Priority: routine
Patient: {input}
Priority:"""


def draw(name, generator):
    slot = SLOTS[name]
    if isinstance(slot, butfor.Choice):
        return generator.choice(slot.options)
    return round(generator.uniform(slot.low, slot.high), slot.decimals or None)


def form(seed):
    generator = random.Random(seed)
    return FORM.render({name: draw(name, generator) for name in SLOTS})


def random_edits(text, slots, count):
    """Texts that differ from a form in up to so many slots, drawn with no help from butfor."""
    generator, values = random.Random(f"{text} {slots}"), FORM.parse(text)
    changes = (generator.sample([*SLOTS], slots) for _ in range(count))
    return [FORM.render(values | {n: draw(n, generator) for n in names}) for names in changes]


def single_edits(text):
    """Every other choice, and each number at nine even steps."""
    values, edits = FORM.parse(text), []
    for name, slot in SLOTS.items():
        if isinstance(slot, butfor.Choice):
            options = slot.options
        else:
            options = [slot.low + (slot.high - slot.low) * step / 8 for step in range(9)]
        edits += [FORM.render(values | {name: option}) for option in options]
    return [edit for edit in edits if edit != text]
