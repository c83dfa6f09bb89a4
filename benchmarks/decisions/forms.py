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
Patient: age 81, temperature 40.2, pain severe, breathing poor, confused
Priority: urgent
Patient: age 30, temperature 36.8, pain none, breathing normal, alert
Priority: routine
Patient: age 45, temperature 37.1, pain mild, breathing normal, alert
Priority: routine
Patient: age 64, temperature 39.5, pain severe, breathing fast, drowsy
Priority: urgent
Patient: {input}
Priority:"""


def walk(seed):
    """Forms that lead from a well patient to an ill one, one slot at a time in a random order."""
    generator = random.Random(seed)
    values = {"age": generator.randint(18, 50), "temperature": generator.uniform(36.2, 37.2)}
    values |= {"pain": generator.choice(["none", "mild"]), "breathing": "normal", "state": "alert"}
    ill = {"age": generator.randint(60, 95), "temperature": generator.uniform(39, 41)}
    ill |= {name: generator.choice(SLOTS[name].options[-2:]) for name in list(SLOTS)[2:]}
    texts = [FORM.render(values)]
    for name in generator.sample([*SLOTS], len(SLOTS)):
        values[name] = ill[name]
        texts.append(FORM.render(values))
    return texts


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
