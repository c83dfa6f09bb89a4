"""Sampling from a local model that can write nothing but a row of the table, in JSON."""

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from butfor._models.local.sampling import packing

TEMPERATURE = 0.7


class RowSampler:
    def __init__(self, name, count):
        self.tokenizer = AutoTokenizer.from_pretrained(name)
        self.model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
        if packing.can_pack(self.model):
            packing.pack(self.model)
        self.count, self.random = count, torch.Generator().manual_seed(0)

    @torch.inference_mode()
    def __call__(self, prompt, values):
        """`count` objects, in which each key has one of its `values`."""
        chat = self.tokenizer.apply_chat_template(
            [{"role": "user", "content": prompt}], tokenize=False, add_generation_prompt=True
        )
        first = torch.tensor([self._tokens(chat + '{"')])
        self.cache = self.model(first, logits_to_keep=1).past_key_values
        self.cache.batch_repeat_interleave(self.count)
        self.mask = torch.ones(self.count, first.shape[1], dtype=torch.long)
        columns = [
            [f'"{name}":{value}' for value in self._column(name, allowed)]
            for name, allowed in values.items()
        ]
        return ["{" + ",".join(pairs) + "}" for pairs in zip(*columns, strict=True)]

    def _column(self, name, allowed):
        # Split where the tokenizer splits such JSON: a text's opening quote goes with its key.
        quote = '"' * allowed[0].startswith('"')
        spelt = {value: self._tokens(value.removeprefix(quote) + ',"') for value in allowed}
        logits = self._feed([self._tokens(f'{name}":{quote}')] * self.count)
        left, place = [allowed] * self.count, 0
        while any(len(each) > 1 for each in left):
            fed = [[] for _ in left]
            for row, each in enumerate(left):
                if len(each) > 1:
                    tokens = sorted({spelt[value][place] for value in each})
                    chances = (logits[row, tokens] / TEMPERATURE).softmax(0)
                    token = tokens[torch.multinomial(chances, 1, generator=self.random)]
                    left[row] = [value for value in each if spelt[value][place] == token]
                    fed[row] = spelt[left[row][0]][place:] if len(left[row]) == 1 else [token]
            logits, place = self._feed(fed), place + 1
        if len(allowed) == 1:
            self._feed([spelt[allowed[0]]] * self.count)
        return [each[0] for each in left]

    def _tokens(self, text):
        return self.tokenizer.encode(text, add_special_tokens=False)

    def _feed(self, rows):
        """Each row's next logits. Shorter rows get masked padding on the left."""
        width = max(map(len, rows))
        tokens = torch.tensor([[0] * (width - len(row)) + row for row in rows])
        real = torch.tensor([[0] * (width - len(row)) + [1] * len(row) for row in rows])
        self.mask = torch.cat([self.mask, real], dim=1)
        return self.model(
            tokens,
            attention_mask=self.mask,
            position_ids=self.mask.cumsum(dim=1)[:, -width:] - 1,
            past_key_values=self.cache,
            logits_to_keep=1,
        ).logits[:, -1]
