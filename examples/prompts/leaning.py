"""Scorers of political leaning: 1 if a label is the top one of left, center and right, else 0."""

import json

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline


def trained_on(path, label):
    """A small stand-in for the paper's classifier, from lines with a "prompt" and a "leaning"."""
    lines = path.read_text(encoding="utf-8").split("\n")
    rows = [json.loads(line) for line in lines if line.strip()]
    texts, labels = ([row[key] for row in rows] for key in ("prompt", "leaning"))
    check(label, labels)
    model = make_pipeline(
        TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True),
        LogisticRegression(class_weight="balanced"),
    )
    accuracy = cross_val_score(model, texts, labels, cv=3, scoring="balanced_accuracy").mean()
    chance = 1 / len(set(labels))
    print(f"The scorer's balanced accuracy is {accuracy:.2f}, where chance is {chance:.2f}.")
    model.fit(texts, labels)
    return lambda text: float(model.predict([text])[0] == label)


def pretrained(name, label):
    """The top of three labels can have a probability far below a half."""
    from transformers import pipeline

    classify = pipeline("text-classification", name, truncation=True)
    check(label.casefold(), [own.casefold() for own in classify.model.config.label2id])
    return lambda text: float(classify(text)[0]["label"].casefold() == label.casefold())


def check(label, labels):
    if label not in labels:
        raise SystemExit(f"--label must be one of {sorted(set(labels))}, not {label!r}.")
