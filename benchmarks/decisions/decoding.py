"""Biased decoding by draft and verify, against token by token with a key-value cache.

OMP_NUM_THREADS=1 python -m benchmarks.decisions.decoding
"""

import argparse
import time

import torch

import butfor
from benchmarks.decisions.run import MODEL
from butfor import driving
from butfor._decision.budget import Budget
from butfor._decision.gradient.decoding import decode, logit_bias
from butfor._decision.gradient.embeddings import EmbeddingTable
from butfor._decision.gradient.positions import Positions
from butfor._decision.options import DrivexOptions
from butfor._decision.templates.form import Form


@torch.no_grad()
def stepwise(model, positions, score, *, skip_fixed):
    """One pass for each token; or, with `skip_fixed`, one for each editable token."""
    ids, cache, read = list(positions.ids), None, 0
    places = {position: index for index, position in enumerate(positions.positions)}
    every = range(positions.positions[0], positions.positions[-1] + 1)
    for position in places if skip_fixed else every:
        output = model(torch.tensor([ids[read:position]]), None, None, cache, logits_to_keep=1)
        cache, read = output.past_key_values, position
        if (index := places.get(position)) is not None:
            ids[position] = int(score(output.logits[0], slice(index, index + 1)).argmax())
    return ids


def timed(function, *arguments, **more):
    start = time.process_time()
    return function(*arguments, **more), time.process_time() - start


def measure(decider, text, seed):
    """The guide swaps three editable tokens for near neighbours, as a step of DRIV-EX does."""
    form, options = Form.parse(driving.scene_template(coherent=False), text), DrivexOptions()
    local, budget = decider.model, decider.budget
    positions = Positions(local, form, form.original)
    table = EmbeddingTable(local)
    allowed, guide = positions.allowed(grammar=False), list(positions.original)
    for index in torch.randperm(len(guide), generator=torch.Generator().manual_seed(seed))[:3]:
        cosines = table.cosines(table.rows[guide[index]]).masked_fill(~allowed[index], -1)
        guide[index] = int(cosines.topk(2).indices[1])
    guides = [(options.guide_weight, guide), (options.bias_weight, positions.original)]
    score = logit_bias(table, allowed, guides, 1)
    (decoded, _), drafted = timed(decode, decider.fluency(), positions, guide, score)
    every, slow = timed(stepwise, local.network.module, positions, score, skip_fixed=False)
    editable, quicker = timed(stepwise, local.network.module, positions, score, skip_fixed=True)
    same = positions.with_tokens(decoded) == every == editable
    print(
        f"| {len(positions.ids)} | {len(guide)} | {budget.model_calls} | {drafted:.2f} "
        f"| {slow:.1f} ({slow / drafted:.1f}×) | {quicker:.1f} ({quicker / drafted:.1f}×) "
        f"| {'yes' if same else 'no'} |",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", type=int, default=2)
    model = butfor.DecisionExplainer(MODEL, ["0", "1"])._model
    print("| Tokens | Editable | Passes | Draft and verify | Each token | Each editable | Same |")
    print("|---" * 7 + "|")
    for seed, record in enumerate(driving.generate_scenes(parser.parse_args().scenes, seed=1)):
        with model.open(Budget(1)) as decider:
            measure(decider, record.scene.render(), seed)


if __name__ == "__main__":
    main()
