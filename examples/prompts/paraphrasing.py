"""Paraphrases that keep their meaning. A small model often answers a sentence, or goes on."""

REQUEST = "Paraphrase this sentence. Reply with the paraphrase and nothing else.\n\n"
TRIES = 4


def same_meaning(name):
    """A test of whether each of two sentences entails the other."""
    from transformers import pipeline

    infer = pipeline("text-classification", name, truncation=True)

    def test(first, second):
        pairs = [{"text": first, "text_pair": second}, {"text": second, "text_pair": first}]
        return all(found["label"].casefold() == "entailment" for found in infer(pairs))

    return test


class Paraphraser:
    def __init__(self, model, keeps_meaning):
        self.model, self.keeps_meaning, self.reworded = model, keeps_meaning, {}

    def reword(self, sentence):
        """The first try that differs and means the same, or else the sentence as it is."""
        if sentence not in self.reworded:
            tries = (self.model(REQUEST + sentence, seed=seed) for seed in range(TRIES))
            texts = (text.strip() for text in tries if isinstance(text, str))
            good = (text for text in texts if self.is_paraphrase(sentence, text))
            self.reworded[sentence] = next(good, sentence)
        return self.reworded[sentence]

    def is_paraphrase(self, sentence, text):
        differs = text.strip('"') not in ("", sentence.strip('"'))
        return differs and (not self.keeps_meaning or self.keeps_meaning(sentence, text))

    def summary(self):
        kept = sum(old == new for old, new in self.reworded.items())
        return f"{kept} of {len(self.reworded)} sentences got no paraphrase, and stayed unedited."
