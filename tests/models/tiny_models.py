"""Real architectures with random weights: small enough to sample from thousands of times."""

import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

WORDS = ["<s>", "</s>", "<eot>", "_", *"abcdefghijklmnopqrst"]
END_TOKENS = [1, 2]
_SIZES = {
    "vocab_size": len(WORDS),
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 8,
    "max_position_embeddings": 700,
    "initializer_range": 0.3,
    "bos_token_id": 0,
    "eos_token_id": END_TOKENS,
    "pad_token_id": None,
}


def tokenizer():
    """It has no pad token."""
    backend = Tokenizer(models.WordLevel({word: i for i, word in enumerate(WORDS)}, "_"))
    backend.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    return PreTrainedTokenizerFast(tokenizer_object=backend, bos_token="<s>", eos_token="</s>")


def model(architecture="llama", auto=AutoModelForCausalLM, **overrides):
    with torch.random.fork_rng():
        torch.manual_seed(0)
        config = AutoConfig.for_model(architecture, **{**_SIZES, **overrides})
        return auto.from_config(config).eval()


def stock_outputs(causal, prompt, **options):
    """What the model's own `generate` writes for one prompt, or None where that is nothing."""
    ids = torch.tensor([[WORDS.index(word) for word in prompt.split()]])
    with torch.random.fork_rng():
        torch.manual_seed(0)
        rows = causal.generate(ids, attention_mask=torch.ones_like(ids), pad_token_id=1, **options)
    texts = []
    for row in rows[:, 1 if causal.config.is_encoder_decoder else ids.shape[1] :].tolist():
        end = min((row.index(token) for token in END_TOKENS if token in row), default=None)
        texts.append(" ".join(WORDS[token] for token in row[:end] if token) or None)
    return texts
