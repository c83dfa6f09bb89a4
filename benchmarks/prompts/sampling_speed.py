"""CPU time a sample: `HuggingFaceGenerator` against one `generate` call for each variant.

python -m benchmarks.prompts.sampling_speed [--model NAME] [--top-p 0.95] [--preamble 20]
"""

import argparse
import statistics
import time

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import butfor
from butfor._models.generator import generator_backend
from butfor._models.requests import Draw

PROMPT = "Create a horrible short story about a dog"
PREAMBLE = "The stories in this book were written for readers of every age. "
SAMPLES = 10


def variants(preamble):
    words = PROMPT.split()
    masked = (" ".join([*words[:i], "_", *words[i + 1 :]]) for i in range(len(words)))
    return [PREAMBLE * preamble + text for text in masked]


def seconds(work):
    started = time.process_time()
    work()
    return time.process_time() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="openai-community/gpt2")
    parser.add_argument("--tokens", type=int, default=40)
    parser.add_argument("--top-p", type=float, default=1.0)
    parser.add_argument("--preamble", type=int, default=0, help="shared sentences in front")
    parser.add_argument("--object", action="store_true", help="give butfor the loaded model")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()

    model = AutoModelForCausalLM.from_pretrained(options.model, dtype=torch.float32)
    tokenizer = AutoTokenizer.from_pretrained(options.model)
    decoding = {"max_new_tokens": options.tokens, "top_k": 50, "top_p": options.top_p}
    source = model if options.object else options.model
    generator = butfor.HuggingFaceGenerator(source, tokenizer=tokenizer, chat=False, **decoding)
    backend, prompts = generator_backend(generator), variants(options.preamble)

    def by_generate():
        for prompt in prompts:
            model.generate(
                **tokenizer(prompt, return_tensors="pt"),
                do_sample=True,
                num_return_sequences=SAMPLES,
                pad_token_id=tokenizer.eos_token_id,
                **decoding,
            )

    def ours():
        repeated = [prompt for prompt in prompts for _ in range(SAMPLES)]
        list(backend.sample([Draw(prompt, seed) for seed, prompt in enumerate(repeated)]))
        backend.release()

    generator(PROMPT)  # Neither side should pay for reading the weights into memory.
    model(**tokenizer(PROMPT, return_tensors="pt"))
    times = [(seconds(by_generate), seconds(ours)) for _ in range(options.repeats)]
    each = 1000 / (len(prompts) * SAMPLES)
    for theirs, mine in times:
        print(f"generate {theirs * each:.0f} ms a sample, butfor {mine * each:.0f} ms")
    print(f"{statistics.median(theirs / mine for theirs, mine in times):.1f} times faster")


if __name__ == "__main__":
    main()
