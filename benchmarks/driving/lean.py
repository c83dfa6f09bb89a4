"""The small models' forward pass in fewer calls, which saves about a quarter of a search's time.

Models this small spend most of a pass in transformers' bookkeeping. The arithmetic is the same.
"""

import torch
from torch.nn.functional import linear, rms_norm, scaled_dot_product_attention, silu
from transformers.modeling_outputs import CausalLMOutputWithPast


def make_lean(model):
    """Replace a small Llama's forward pass, once it is seen to give the same logits."""
    ids = torch.arange(0, 1200, 15).view(2, -1)
    mask = (ids % 7 != 1).long()
    inputs = {"input_ids": ids, "attention_mask": mask, "position_ids": mask.cumsum(1) - 1}
    lean = _Pass(model)
    with torch.no_grad():
        ours, theirs = (run(**inputs).logits[mask.bool()] for run in (lean, model))
    torch.testing.assert_close(ours, theirs, atol=1e-3, rtol=0)
    model.forward = lean


class _Pass:
    def __init__(self, model):
        config, self.body = model.config, model.model
        self.heads, self.eps = config.num_attention_heads, config.rms_norm_eps
        places = torch.arange(config.max_position_embeddings)[None]
        cos, sin = self.body.rotary_emb(model.lm_head.weight, places)
        half = cos.shape[-1] // 2
        self.cos, self.sin = cos[0], torch.cat([-sin[0, :, :half], sin[0, :, half:]], 1)
        self.head = _joined(self.body.norm, model.lm_head)
        self.layers = [
            (
                _joined(each.input_layernorm, own.q_proj, own.k_proj, own.v_proj),
                own.o_proj.weight.detach(),
                _joined(each.post_attention_layernorm, each.mlp.gate_proj, each.mlp.up_proj),
                each.mlp.down_proj.weight.detach(),
            )
            for each in self.body.layers
            for own in [each.self_attn]
        ]

    def __call__(
        self,
        input_ids=None,
        attention_mask=None,
        position_ids=None,
        cache=None,
        inputs_embeds=None,
        logits_to_keep=0,
        **_,
    ):
        state = self.body.embed_tokens(input_ids) if inputs_embeds is None else inputs_embeds
        rows, length, width = state.shape
        columns = torch.arange(attention_mask.shape[1])
        new = columns[-length:, None]
        seen = (attention_mask.bool()[:, None, None] & (columns <= new)) | (columns == new)
        places = new.T if position_ids is None else position_ids
        cos, sin = self.cos[places][:, None], self.sin[places][:, None]
        for index, (inward, outward, up, down) in enumerate(self.layers):
            mixed = linear(rms_norm(state, (width,), eps=self.eps), inward)
            mixed = mixed.view(rows, length, 3 * self.heads, -1).transpose(1, 2)
            turned, values = mixed.split(2 * self.heads, 1)
            turned = turned * cos + turned.roll(turned.shape[-1] // 2, -1) * sin
            queries, keys = turned.chunk(2, 1)
            if cache is not None:
                keys, values = cache.update(keys, values, index)
            read = scaled_dot_product_attention(queries, keys, values, seen)
            state = state + linear(read.transpose(1, 2).flatten(2), outward)
            gate, gated = linear(rms_norm(state, (width,), eps=self.eps), up).chunk(2, -1)
            state = state + linear(silu(gate) * gated, down)
        kept = slice(-logits_to_keep, None) if isinstance(logits_to_keep, int) else logits_to_keep
        logits = linear(rms_norm(state[:, kept], (width,), eps=self.eps), self.head)
        return CausalLMOutputWithPast(logits=logits, cache=cache)


def _joined(norm, *layers):
    """Layers that read the same normalised state, as one matrix."""
    return (torch.cat([layer.weight for layer in layers]) * norm.weight).detach()
