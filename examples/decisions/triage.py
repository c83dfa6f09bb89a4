"""Where does SmolLM2-135M draw the line between a routine patient and an urgent one?

python examples/decisions/triage.py
"""

from pathlib import Path

import butfor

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

explainer = butfor.DecisionExplainer(
    "HuggingFaceTB/SmolLM2-135M",
    labels=["urgent", "routine"],
    prompt=PROMPT,
    template=Path(__file__).with_name("triage.toml"),
)
patient = "age 58, temperature 38.1, pain mild, breathing normal, alert"
print(explainer.explain(patient, target="opposite", count=2))
