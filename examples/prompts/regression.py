"""Which of five edits to a support prompt made the model forget the returns period?

python examples/prompts/regression.py [MODEL]
"""

import sys

import butfor

OLD = """\
You answer questions for Acme. Be polite. Customers can return an item within 30 days.
The shop opens at nine. Keep it short."""
NEW = """\
You answer questions for Acme Outdoor. Be friendly. Customers can return an item at any shop.
The shop opens at ten. Keep it short. We also sell tents."""


def request(system):
    question = "How many days do I have to return an item?"
    return [{"role": "system", "content": system}, {"role": "user", "content": question}]


name = sys.argv[1] if len(sys.argv) > 1 else "HuggingFaceTB/SmolLM2-135M-Instruct"
model = butfor.HuggingFaceGenerator(name, temperature=0, max_new_tokens=20)
right_answer = butfor.Trait(butfor.AnswerScorer("30 days"), goal="raise")

result = butfor.PromptExplainer(model, right_answer).explain(request(NEW), baseline=request(OLD))
print(result)
for answer in result.counterfactuals[:1]:
    print("\nThe new prompt, with only those edits undone:")
    print(answer.input[0]["content"])
