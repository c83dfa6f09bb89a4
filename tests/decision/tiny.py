"""Small real transformers, with tokenizers of the kinds that users have."""

import random
from functools import cache

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForSequenceClassification,
    PreTrainedTokenizerFast,
)

GOOD = ["good", "great", "lovely", "superb"]
BAD = ["bad", "awful", "dull", "poor"]
THINGS = ["film", "soup", "room", "book"]
PROMPT = "Review: {input}\nAnswer:"
LABELS = ["yes", "no"]
CHAT_TEMPLATE = (
    "{{ bos_token }}{% for m in messages %}{{ m.role }}: {{ m.content | trim }}\n{% endfor %}"
    "{% if add_generation_prompt %}Answer:\n{% endif %}"
)


def review(generator):
    word = generator.choice(GOOD + BAD)
    frame = generator.choice(["The {} was {}.", "A {1} {0}!", "The {},\n{} indeed", "The {} ({})"])
    return frame.format(generator.choice(THINGS), word), "yes" if word in GOOD else "no"


def review_line(generator):
    text, label = review(generator)
    return f"{PROMPT.format(input=text)} {label}"


def speed_line(generator):
    """Reasoning copies the gear and names a course, which the label then only repeats."""
    speed, gear = generator.randrange(10, 100), generator.randrange(1, 6)
    course, label = ("brake", "stop") if speed >= 60 else ("cruise", "go")
    return f"speed {speed} gear {gear}\nThought: gear {gear} so {course} now. Final: {label}"


@cache
def tokenizer(kind="bytes"):
    generator = random.Random(0)
    corpus = [line(generator) for line in (review_line, speed_line) for _ in range(400)]
    specials = ["<s>", "</s>", "<unk>"]
    if kind == "words":
        backend = Tokenizer(models.WordLevel(unk_token="<unk>"))
        backend.pre_tokenizer = pre_tokenizers.Whitespace()
        trainer = trainers.WordLevelTrainer(special_tokens=specials)
    elif kind == "metaspace":
        backend = Tokenizer(models.BPE(unk_token="<unk>"))
        backend.pre_tokenizer = pre_tokenizers.Sequence(
            [pre_tokenizers.Metaspace(), pre_tokenizers.Punctuation()]
        )
        backend.decoder = decoders.Metaspace()
        trainer = trainers.BpeTrainer(special_tokens=specials)
    else:
        backend = Tokenizer(models.BPE())
        backend.pre_tokenizer = pre_tokenizers.Sequence(
            [pre_tokenizers.Digits(True), pre_tokenizers.ByteLevel(add_prefix_space=False)]
        )
        backend.decoder = decoders.ByteLevel()
        alphabet = pre_tokenizers.ByteLevel.alphabet()
        trainer = trainers.BpeTrainer(special_tokens=specials, initial_alphabet=alphabet)
    trainer.show_progress = False
    backend.train_from_iterator(corpus, trainer)
    start = processors.TemplateProcessing(single="<s> $A", special_tokens=[("<s>", 0)])
    trim = [processors.ByteLevel(trim_offsets=True)] if kind == "trimmed" else []
    backend.post_processor = processors.Sequence([*trim, start])
    return PreTrainedTokenizerFast(
        tokenizer_object=backend,
        bos_token="<s>",
        eos_token="</s>",
        unk_token="<unk>",
        chat_template=CHAT_TEMPLATE,
    )


def untrained(tokens, family="llama", **settings):
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    if family in ("llama", "mistral"):
        sizes |= {"intermediate_size": 64, "num_key_value_heads": 2}
    defaults = {"vocab_size": len(tokens), "bos_token_id": 0, "eos_token_id": 1, **sizes}
    with torch.random.fork_rng():
        torch.manual_seed(0)
        config = AutoConfig.for_model(family, **{**defaults, **settings})
        return AutoModelForCausalLM.from_config(config).eval()


def train(model, tokens, line, steps, from_end=2):
    generator, optimiser = random.Random(1), torch.optim.Adam(model.parameters(), lr=8e-3)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0.05, steps)
    for _ in range(steps):
        rows = tokens([line(generator) for _ in range(24)])["input_ids"]
        longest = max(map(len, rows))
        ids = torch.tensor([row + [1] * (longest + 1 - len(row)) for row in rows])
        losses = torch.nn.functional.cross_entropy(
            model(ids).logits[:, :-1].transpose(1, 2), ids[:, 1:], reduction="none"
        )
        answers = losses[range(len(rows)), [len(row) - from_end for row in rows]]
        (losses.mean() + answers.mean()).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
    return model


@cache
def reviewer(kind="bytes"):
    """A model that answers "yes" to a good word and "no" to a bad one."""
    tokens = tokenizer(kind)
    return train(untrained(tokens), tokens, review_line, 80), tokens


@cache
def json_judge():
    """The reviewer's task, answered in JSON."""

    def line(generator):
        text, label = review(generator)
        return f'{PROMPT.format(input=text)}{{"ok": {label}}}'

    tokens = tokenizer()
    return train(untrained(tokens), tokens, line, 90, from_end=3), tokens


def untrained_classifier(family, labels, **padding):
    backend = Tokenizer.from_str(tokenizer("words").backend_tokenizer.to_str())
    backend.post_processor = processors.TemplateProcessing(
        single="<s> $A </s>", pair="<s> $A </s> $B </s>", special_tokens=[("<s>", 0), ("</s>", 1)]
    )
    tokens = PreTrainedTokenizerFast(
        tokenizer_object=backend, unk_token="<unk>", pad_token="<pad>", **padding
    )
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    if family == "bart":
        sizes |= {"decoder_layers": 1, "decoder_attention_heads": 2}
    config = AutoConfig.for_model(
        family,
        **sizes,
        vocab_size=len(tokens),
        bos_token_id=0,
        eos_token_id=1,
        pad_token_id=tokens.pad_token_id,
        max_position_embeddings=32 + len(tokens) * (family == "roberta"),
        id2label=dict(enumerate(labels)),
        label2id={label: index for index, label in enumerate(labels)},
        initializer_range=0.2,
    )
    with torch.random.fork_rng():
        torch.manual_seed(0)
        return AutoModelForSequenceClassification.from_config(config).eval(), tokens


@cache
def classifier():
    """An encoder that says "yes" to a good word and "no" to a bad one, wherever it stands."""
    model, tokens = untrained_classifier("bert", LABELS)
    generator, optimiser = random.Random(1), torch.optim.Adam(model.parameters(), lr=5e-3)
    for _ in range(60):
        texts, labels = zip(*(review(generator) for _ in range(24)), strict=True)
        texts = ["The film " * generator.randrange(11) + text for text in texts]
        wanted = torch.tensor([LABELS.index(label) for label in labels])
        model(**tokens(texts, padding=True, return_tensors="pt"), labels=wanted).loss.backward()
        optimiser.step()
        optimiser.zero_grad()
    return model, tokens


@cache
def driver():
    """A model that reasons, and then says "stop" from a speed of 60."""
    tokens = tokenizer()
    return train(untrained(tokens), tokens, speed_line, 200), tokens


@torch.no_grad()
def greedy(model, tokens, text, limit=1):
    """What the model writes after a text, by transformers alone."""
    ids = tokens(text, return_tensors="pt")["input_ids"]
    written = model.generate(ids, max_new_tokens=limit, do_sample=False, pad_token_id=1)
    return tokens.decode(written[0, ids.shape[1] :], skip_special_tokens=True)


@torch.no_grad()
def chances(model, tokens, context, labels):
    """Each label's probability among the labels, by one plain pass for each."""
    start, totals = len(tokens(context)["input_ids"]), []
    for label in labels:
        ids = tokens(context + label, return_tensors="pt")["input_ids"]
        steps = model(ids).logits[0, start - 1 : -1].float().log_softmax(-1)
        totals.append(steps.gather(1, ids[0, start:, None]).sum())
    return torch.stack(totals).softmax(0).tolist()
