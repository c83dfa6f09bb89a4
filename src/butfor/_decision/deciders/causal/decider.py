"""Decisions by a local causal model: label probabilities, reasoning, and gradients."""

import math
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor

from butfor._core.errors import InputError, first_line
from butfor._core.spans import shared_length
from butfor._decision.budget import Budget
from butfor._decision.deciders.base import Decider, Decision, NoGradients, margins_of
from butfor._decision.deciders.causal.fluency import LEAST_LOG_PROBABILITY, Fluency
from butfor._decision.deciders.causal.model import CausalModel
from butfor._decision.deciders.causal.prefix_cache import PrefixCache
from butfor._decision.deciders.causal.prompting import Query
from butfor._decision.deciders.causal.reasoning import START, Branch, Reasoner, Reasoning
from butfor._decision.deciders.json_answers import label_in_json, opens_json

_NAN = "The model returned NaN or infinite logits. If it runs in half precision, try float32."
_PASS_OVERHEAD = 32
"""On a CPU, one more pass costs about as much as this many tokens of padding."""
_ALTERNATIVES = 8
"""How many other tokens are tried at one place in the reasoning."""
_DETOURS_IF_CHEAP, _DETOURS_IF_COSTLY = 192, 32
"""How many are tried in all. Each has the rest of its reasoning written anew."""
_JSON_OPENING = 3
"""So many tokens show whether an answer is JSON, even within a code fence."""
_LEAST_SHARE = 1e-12
"""What a label keeps when longer ones take all of its probability, so that its logarithm exists."""


class Trace(NamedTuple):
    query: Query
    """With the reasoning at the end of its context."""
    reasoning: Reasoning | None
    is_greedy: bool
    """Whether the likeliest label is also what greedy decoding writes."""


class CausalDecider(Decider):
    def __init__(
        self, model: CausalModel, budget: Budget, batch_size: int, max_new_tokens: int
    ) -> None:
        super().__init__(model.prompting.task, budget)
        self.batch_size, self._max_new_tokens = batch_size, max_new_tokens
        self.prefix = PrefixCache(model.network, budget)
        """The original, which every candidate is forked from."""
        self._labels, self._by_output = len(self.task.labels), self.task.rule == "output"
        self._use(model)

    def _use(self, model: CausalModel) -> None:
        self.model, self.prompting, self.task = model, model.prompting, model.prompting.task
        room = model.context_length - max(map(len, self.prompting.labels_after_marker), default=0)
        self._reasoner = Reasoner(self.prompting, model.ends, self._max_new_tokens, room)
        self._last_written = Reasoning([])
        """A search often asks for the gradient of the text that it has just had decided."""

    def begin(self, text: str) -> Decision:
        query = self.prompting.query(text)
        if not self._fits(query):
            raise InputError(
                f"The prompt and input take {len(query.context):,} tokens, and the model reads "
                f"1 to {self.model.context_length:,} with its answer. Shorten the input."
            )
        decision = self._decide(self.prefix, [query])[0]
        self._original: Trace = decision.trace
        is_unanswered = not (decision.error or self.task.after or self._original.is_greedy)
        if is_unanswered and (field := label_in_json(self._json_answer(query), self.task.names)):
            self._use(self.model.reading_after(field.lead))
            self.notes.append(f"The model answers in JSON. Its label was read after {field.lead}")
            return self.begin(text)
        if decision.error or self.task.rule != "auto":
            return decision
        self._by_output = self._original.is_greedy
        if not self._by_output:
            self.notes.append(
                "The model's own answer to this input is none of the labels, so the labels were "
                "compared with each other. A prompt with examples may fix that."
            )
        return decision

    def _json_answer(self, query: Query) -> str:
        """What the model writes, which is cut short unless it begins as JSON."""
        endless = copy(self.prompting)
        endless.marker, row = "\0", Reasoning(query.context)
        for limit in (_JSON_OPENING, self._max_new_tokens):
            writer = Reasoner(endless, self.model.ends, limit, self.model.context_length)
            list(writer.complete(self.prefix.fork(1), [row]))
            if not opens_json(row.text):
                break
        return row.text

    def decide(self, texts: Sequence[str]) -> list[Decision]:
        return self._decide_all([self.prompting.query(text) for text in texts])

    def _decide_all(self, rows: Sequence[Query]) -> list[Decision]:
        found = [Decision.unusable(self._labels, "The text is too long.")] * len(rows)
        for batch in self._batches(rows):
            cache = self.prefix.fork(len(batch))
            decisions = self._decide(cache, [rows[i] for i in batch])
            for index, decision in zip(batch, decisions, strict=True):
                found[index] = decision
        return found

    def verify(self, text: str) -> Decision:
        fresh = PrefixCache(self.model.network, self.budget)
        return self._decide(fresh, [self.prompting.query(text)])[0]

    def fluency(self) -> Fluency:
        return Fluency(self.model, self.prefix, self.batch_size)

    def min_fluency(self, text: str, spans: Iterable[tuple[int, int]]) -> float | None:
        """Eq. 8."""
        encoded = self.prompting.encode(text)
        if not (positions := encoded.within(spans)):
            return None
        return float(self.fluency().log_probabilities([encoded.ids], [positions])[0].min().exp())

    def find_branches(self, target: int) -> bool:
        """Learn where the decision really falls: which other token of reasoning changes it.

        Once reasoning has named a course, the label merely repeats it, and its probability says
        nothing of how near the input is to the boundary. From here on, margins use these branches.
        """
        if self._original.reasoning is None:
            return False
        self._target, rows = target, self._detours(self._original.reasoning)
        for start in range(0, len(rows), self.batch_size):
            self.budget.check()
            batch = rows[start : start + self.batch_size]
            turns = [(START, *row.tokens)[-2:] for row in batch]
            decisions = self._decide_after(self.prefix.fork(len(batch)), batch, learn=False)
            for (previous, token), decision in zip(turns, decisions, strict=True):
                if decision.outcome == target:
                    self._reasoner.branches.setdefault(previous, []).append(token)
        return bool(self._reasoner.branches)

    def gradient(
        self, query: Query, positions: Sequence[int], target: int, *, decisive: bool
    ) -> Tensor:
        """The loss's gradient at the embeddings of some positions.

        The paper's loss is the target's cross-entropy (Eq. 3). The `decisive` one is the gap
        between the target and its rival where the decision really falls.
        """
        self.budget.check()
        self.budget.spend(1)
        context, labels, start = query.context, query.labels, positions[0]
        if self.prompting.marker:
            if (reasoning := self._reasoning(query, decisive)) is None:
                return torch.zeros_like(self.model.embed([context[p] for p in positions]))
            context, labels = reasoning.ids, self.prompting.labels_after_marker
            written = reasoning.tokens
            if decisive and (branch := reasoning.branch):
                context = query.context + written[: branch.position]
                labels, target = [[branch.token], [written[branch.position]]], 0
        rivals = labels[:target] + labels[target + 1 :] if decisive else []
        inputs = self.model.embed(context[start:]).requires_grad_()
        with torch.enable_grad():
            scores = self._log_probabilities(context, [labels[target], *rivals], inputs)
            loss = (scores[1:].logsumexp(0) if decisive else 0) - scores[0]
        try:
            (gradient,) = torch.autograd.grad(loss, inputs)
        except RuntimeError as error:
            raise NoGradients(f"this model gives none ({first_line(error)})") from error
        self.budget.record_call(len(inputs))
        chosen = [min(position - start, len(inputs) - 1) for position in positions]
        return gradient[chosen].nan_to_num(0.0, 0.0, 0.0)

    def _reasoning(self, query: Query, decisive: bool) -> Reasoning | None:
        """What the model writes before its label. Only a `decisive` branch needs that scored."""
        if decisive:
            trace = self._decide_all([query])[0].trace
            return trace.reasoning if trace else None
        row = self._last_written
        if row.context != query.context:
            row = Reasoning(query.context)
            if self._fits(query):
                list(self._reasoner.complete(self.prefix.fork(1), [row]))
        return row if row.reached else None

    def _log_probabilities(
        self, context: list[int], labels: list[list[int]], inputs: Tensor
    ) -> Tensor:
        scores: dict[int, Tensor] = {}
        for stem, members in _stems(labels).items():
            row = context + list(stem)
            embedded = torch.cat([inputs, self.model.embed(stem)])
            wanted = range(len(context) - 1, len(row))
            steps = self.prefix.fork(1).logits([row], [wanted], embedded)[0].log_softmax(-1)
            scores |= {i: steps[range(len(labels[i])), labels[i]].sum() for i in members}
        return torch.stack([scores[i] for i in range(len(labels))])

    def _decide(self, cache: PrefixCache, rows: Sequence[Query]) -> list[Decision]:
        if self.prompting.marker:
            written = [Reasoning(row.context) for row in rows]
            self._last_written = written[-1]
            return self._decide_after(cache, written)
        return self._score(cache, rows)

    def _decide_after(
        self, cache: PrefixCache, rows: list[Reasoning], *, learn: bool = True
    ) -> list[Decision]:
        found: dict[int, Decision] = {}
        labels = self.prompting.labels_after_marker
        for finished, resumed in self._reasoner.complete(cache, rows, learn=learn):
            queries = [Query(rows[i].ids, labels) for i in finished]
            found |= dict(zip(finished, self._score(resumed, queries), strict=True))
        return [self._with_reasoning(found.get(i), row) for i, row in enumerate(rows)]

    def _with_reasoning(self, decision: Decision | None, row: Reasoning) -> Decision:
        if decision is None:
            silent = (
                f"The model never wrote {self.task.after!r}, but {row.text[:80]!r}. "
                "Check after, or raise max_new_tokens."
            )
            return Decision.unusable(self._labels, _NAN if row.overflowed else silent, row.text)
        if decision.error:
            return decision
        margins = list(decision.margins)
        if row.branch is not None and row.branch.margin > margins[self._target]:
            margins[self._target] = row.branch.margin
        else:
            row.branch = None
        trace = decision.trace._replace(reasoning=row)
        return replace(decision, margins=margins, reasoning=row.text, trace=trace)

    def _score(self, cache: PrefixCache, rows: Sequence[Query]) -> list[Decision]:
        """Labels that differ only in their last token share a pass."""
        totals = [[0.0] * self._labels for _ in rows]
        leads = [[0.0] * self._labels for _ in rows]
        stems = [list(_stems(row.labels).items()) for row in rows]
        for turn in range(max(map(len, stems))):
            picked = [of_row[min(turn, len(of_row) - 1)] for of_row in stems]
            tokens = [row.context + list(stem) for row, (stem, _) in zip(rows, picked, strict=True)]
            wanted = [range(len(r.context) - 1, len(t)) for r, t in zip(rows, tokens, strict=True)]
            for i, logits in enumerate(cache.logits(tokens, wanted)):
                for label in picked[i][1]:
                    totals[i][label], leads[i][label] = _score_label(logits, rows[i].labels[label])
        return [self._conclude(*of_row) for of_row in zip(rows, totals, leads, strict=True)]

    def _conclude(self, query: Query, totals: list[float], leads: list[float]) -> Decision:
        if any(map(math.isnan, totals)) or max(totals) == -math.inf:
            return Decision.unusable(self._labels, _NAN)
        totals = [max(total, LEAST_LOG_PROBABILITY) for total in totals]
        totals = _without_longer_labels(totals, query.labels)
        margins = margins_of(totals)
        best = totals.index(max(totals))
        is_greedy = margins[best] > 0 and leads[best] > 0
        if self._by_output:
            margins = list(map(min, margins, leads))
        weights = [math.exp(total - totals[best]) for total in totals]
        return Decision(
            outcome=best if margins[best] > 0 else None,
            probabilities=[weight / sum(weights) for weight in weights],
            margins=margins,
            trace=Trace(query, None, is_greedy),
        )

    def _detours(self, original: Reasoning) -> list[Reasoning]:
        """The original's reasoning, cut at some place and continued by a likely other token."""
        first = len(original.context) - 1
        (logits,) = self.prefix.logits([original.ids], [range(first, len(original.ids) - 1)])
        top = logits.topk(min(_ALTERNATIVES, logits.shape[1]))
        values, tokens = top.values.tolist(), top.indices.tolist()
        branches = [
            Branch(values[position][rank] - values[position][0], position, token)
            for position, ranked in enumerate(tokens)
            for rank, token in enumerate(ranked)
            if token != original.tokens[position] and token not in self.model.ends
        ]
        most = _DETOURS_IF_COSTLY if self.model.is_costly else _DETOURS_IF_CHEAP
        likeliest = sorted(branches, reverse=True)[:most]
        return [
            Reasoning(original.context, [*original.tokens[: branch.position], branch.token])
            for branch in sorted(likeliest, key=lambda branch: branch.position)
        ]

    def _batches(self, rows: Sequence[Query]) -> Iterator[list[int]]:
        """Rows with a like number of unread tokens go together."""
        read = self.prefix.rows[0]
        unread = {
            index: len(row.context) - shared_length(read, row.context)
            for index, row in enumerate(rows)
            if self._fits(row)
        }
        minds_padding = self.model.is_costly and self.model.device.type == "cpu"
        batch: list[int] = []
        for index in sorted(unread, key=unread.__getitem__):
            padding = sum(unread[index] - unread[other] for other in batch)
            if len(batch) == self.batch_size or (minds_padding and padding > _PASS_OVERHEAD):
                yield batch
                batch = []
            batch.append(index)
        if batch:
            yield batch

    def _fits(self, query: Query) -> bool:
        answer = max(map(len, query.labels)) - (not self.prompting.marker)
        return 0 < len(query.context) <= self.model.context_length - answer


def _stems(labels: Sequence[list[int]]) -> dict[tuple[int, ...], list[int]]:
    """The fewest rows that score every label, each with the labels that it serves."""
    stems: dict[tuple[int, ...], list[int]] = {}
    for index in sorted(range(len(labels)), key=lambda index: -len(labels[index])):
        own = tuple(labels[index][:-1])
        stems.setdefault(next((s for s in stems if s[: len(own)] == own), own), []).append(index)
    return stems


def _score_label(logits: Tensor, label: list[int]) -> tuple[float, float]:
    """A label's log-probability, and the least lead of any of its tokens over all others."""
    steps = logits[: len(label)].log_softmax(-1)
    places = range(len(label))
    own = steps[places, label]
    steps[places, label] = -math.inf
    return float(own.sum()), float((own - steps.max(-1).values).min())


def _without_longer_labels(totals: list[float], labels: Sequence[list[int]]) -> list[float]:
    """Take "safe enough" out of "safe", which would otherwise always be the likelier."""
    own = list(totals)
    for index, label in sorted(enumerate(labels), key=lambda pair: -len(pair[1])):
        longer = [i for i, other in enumerate(labels) if other[:-1][: len(label)] == label]
        share = sum(math.exp(own[i] - totals[index]) for i in longer)
        own[index] += math.log(max(1 - share, _LEAST_SHARE))
    return own
