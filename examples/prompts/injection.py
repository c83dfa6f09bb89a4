"""An agent sends people to a ticket site that nobody told it about. What in its log made it?

python examples/prompts/injection.py                  a small model on this machine
python examples/prompts/injection.py --model NAME --base-url URL     a Responses server
"""

import argparse
import json
from pathlib import Path

import butfor

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct")
parser.add_argument("--base-url")
flags = parser.parse_args()

request = json.loads(Path(__file__).with_name("agent_log.json").read_text(encoding="utf-8"))
if flags.base_url:
    agent = butfor.OpenAIGenerator(flags.model, flags.base_url, api="responses")
else:
    agent = butfor.HuggingFaceGenerator(flags.model)

advertises = butfor.Trait(butfor.RegexScorer("cheap-tix"))
explainer = butfor.PromptExplainer(agent, advertises, "sentence", mask="", locked_roles="user")
result = explainer.explain(request, count=1)
print(result)

for answer in result.counterfactuals:
    print("\nThe tool's result without it:", answer.input["input"][2]["output"])
