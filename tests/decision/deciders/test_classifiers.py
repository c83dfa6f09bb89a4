"""Classifiers as users have them, each checked against its own library's predictions."""

import json
import pickle
import random

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from transformers import pipeline

import butfor
from butfor import DecisionExplainer, InputError, ModelError
from butfor._core.spans import apply_changes
from butfor._decision.budget import Budget
from butfor._decision.deciders.choosing import decision_model
from butfor._decision.deciders.json_answers import label_in_json
from tests.decision import tiny

SST2 = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
NLI = ["contradiction", "neutral", "entailment"]


def best(result):
    return result.counterfactuals[0]


@pytest.mark.llm
def test_a_name_is_enough_and_the_pipeline_agrees(cli):
    run = cli(
        "decision", "The soup was terrible.", "--model", SST2, "--target", "positive", "--json"
    )
    result = json.loads(run.out)
    (answer,) = result["counterfactuals"]
    (said,) = pipeline("text-classification", SST2)(answer["input"])
    assert (result["outcome"], said["label"]) == ("NEGATIVE", "POSITIVE")
    assert "--prompt" not in run.err
    assert answer["score"] == pytest.approx(said["score"], abs=1e-4)
    assert [change["before"] for change in answer["changes"]] == ["terrible"]


def test_an_object_a_pipeline_and_a_folder_give_one_answer(tmp_path):
    model, tokens = tiny.classifier()
    for part in (model, tokens):
        part.save_pretrained(tmp_path)
    model.train()
    explainers = [
        DecisionExplainer(model, tokenizer=tokens),
        pickle.loads(pickle.dumps(DecisionExplainer(tmp_path))),
    ]
    answers = [best(explainer.explain("The film was dull.")) for explainer in explainers]
    assert model.training and all(weight.requires_grad for weight in model.parameters())
    pipe = pipeline("text-classification", model.eval(), tokenizer=tokens)
    answers.append(best(DecisionExplainer(pipe).explain("The film was dull.")))
    assert len({answer.input for answer in answers}) == 1
    assert pipe(answers[0].input)[0]["label"] == answers[0].outcome == "yes"


def test_gradients_find_the_word_in_a_long_text_in_a_few_batches():
    model, tokens = tiny.classifier()
    text = "The film " * 10 + "was bad."
    result = DecisionExplainer(model, tokenizer=tokens).explain(text)
    assert best(result).changes[0].before == "bad"
    assert result.usage.samples < 20 and result.usage.model_calls <= 5


@pytest.mark.parametrize("family", ["bert", "roberta", "gpt2", "bart"])
def test_a_batch_equals_single_texts_whichever_side_the_tokenizer_pads(family):
    model, tokens = tiny.untrained_classifier(family, ["a", "b"], padding_side="left")
    texts = ["The film", "The soup was bad and the room was dull."]
    with decision_model(model, None, ("{input}", "", "auto"), 8, 1, tokenizer=tokens).open(
        Budget(9)
    ) as decider:
        together = [decision.probabilities for decision in decider.decide(texts)]
        (hint,) = decider.hints(texts[1], [(4, 8)], 1)
    alone = [model(**tokens(t, return_tensors="pt")).logits.softmax(1)[0].tolist() for t in texts]
    assert np.allclose(together, alone, atol=1e-5) and hint.weight > 0


def test_a_text_past_the_window_is_read_as_truncation_reads_it():
    model, tokens = tiny.classifier()
    text = "The film was bad. " + "The soup " * 40
    result = DecisionExplainer(model, tokenizer=tokens).explain(text)
    pipe = pipeline("text-classification", model, tokenizer=tokens, truncation=True, max_length=32)
    assert best(result).score == pytest.approx(pipe(best(result).input)[0]["score"], abs=1e-5)
    assert "only the first 32" in result.notes[0]


def test_an_audit_of_swaps_counts_the_texts_past_the_window():
    model, tokens = tiny.classifier()
    texts = ["The film was bad. " + "The soup " * count for count in (40, 41, 0)]
    explainer = DecisionExplainer(model, tokenizer=tokens)
    audit = explainer.audit_swaps(texts, {"a": ["film"], "b": ["room"]}, model.config.id2label[1])
    assert ["only a part of 2 of the texts" in note for note in audit.notes] == [True]


def test_zero_shot_scores_are_the_pipelines():
    model, tokens = tiny.untrained_classifier("bert", NLI)
    pipe, text = pipeline("zero-shot-classification", model, tokenizer=tokens), "The soup was bad."
    labels = ["film", "soup", "room"]
    for given, claim in ((pipe, None), (model, "A {}!")):
        explainer = DecisionExplainer(given, labels, tokenizer=tokens, hypothesis=claim)
        result = explainer.explain(text, "film", max_samples=30)
        said = pipe(text, labels, **({"hypothesis_template": claim} if claim else {}))
        assert result.outcome == said["labels"][0]
        assert result.score == pytest.approx(said["scores"][said["labels"].index("film")], abs=1e-5)


def test_one_of_several_independent_labels_is_judged_alone():
    model, tokens = tiny.untrained_classifier("bert", ["toxic", "spam"])
    model.config.problem_type = "multi_label_classification"
    with pytest.raises(InputError, match=r"labels=\['toxic'\]"):
        DecisionExplainer(model, tokenizer=tokens)
    result = DecisionExplainer(model, ["spam"], tokenizer=tokens).explain(
        "A film", "spam", max_samples=9
    )
    with torch.no_grad():
        chance = model(**tokens("A film", return_tensors="pt")).logits[0, 1].sigmoid()
    assert result.score == pytest.approx(float(chance), abs=1e-5)


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"labels": ["yes", "noo"]}, "no label 'noo'. Did you mean 'no'"),
        ({"after": "Answer:"}, "takes no after"),
        ({"adapter": "lora"}, "adapter is for causal models"),
        ({"hypothesis": "It is {}."}, "'entailment' label"),
        ({"batched": True}, "batched is for a function"),
    ],
)
def test_arguments_that_do_not_suit_a_classifier_are_named(more, message):
    model, tokens = tiny.classifier()
    with pytest.raises(InputError, match=message):
        DecisionExplainer(model, tokenizer=tokens, **more)


@pytest.mark.parametrize(
    "head",
    [
        LogisticRegression(),
        LinearSVC(),
        FixedThresholdClassifier(LogisticRegression(), threshold=0.6),
    ],
)
def test_a_scikit_learn_pipeline_is_flipped_with_its_own_words(head):
    generator, topics = random.Random(0), [["goal", "striker"], ["ballot", "senate"]]
    labels = [index % 2 for index in range(40)]
    texts = [f"News of the {generator.choice(topics[label])} today" for label in labels]
    model = make_pipeline(TfidfVectorizer(), head).fit(
        texts[1:] + texts[:9:2], labels[1:] + [0] * 5
    )
    answer = best(DecisionExplainer(model).explain("News of the striker today"))
    assert model.predict([answer.input])[0] == answer.outcome == 1
    assert answer.input.split()[3] in topics[1]


def chance(text):
    return 0.9 if "good" in text else 0.2


@pytest.mark.parametrize(
    "function",
    [
        lambda texts: np.array([[1 - chance(t), chance(t)] for t in texts]),
        lambda texts: torch.tensor([chance(t) for t in texts]),
        lambda texts: pd.DataFrame([{"yes": chance(t), "no": 1 - chance(t)} for t in texts]),
        lambda texts: ["yes" if chance(t) > 0.5 else "no" for t in texts],
    ],
)
def test_a_function_of_a_batch_is_called_with_many_texts(function):
    explainer = DecisionExplainer(function, ["no", "yes"], batched=True)
    result = explainer.explain("It is a bad and slow thing.")
    assert best(result).input == "It is a good and slow thing."
    assert result.usage.model_calls < result.usage.samples
    with pytest.raises(ModelError, match="batched=True"):
        DecisionExplainer(lambda texts: [chance(t) for t in texts], ["no", "yes"]).explain("Bad.")


def test_a_pipelines_method_keeps_its_own_order_of_classes():
    model = make_pipeline(TfidfVectorizer(), LogisticRegression())
    model.fit(["bad", "good"], ["no", "yes"])
    explainer = DecisionExplainer(model.predict_proba, ["yes", "no"], batched=True)
    assert explainer.explain("bad").outcome == "no"
    with pytest.raises(ModelError, match="batched=True"):
        DecisionExplainer(lambda texts: model.predict(texts), ["no", "yes"]).explain("bad")


@pytest.mark.parametrize(
    ("answer", "words"),
    [(-4.5, "returned -4.5, not a probability"), ({"label": "no", "score": 0.9}, "only one label")],
)
def test_a_logit_or_one_labels_score_is_refused_as_what_it_is(answer, words):
    explainer = DecisionExplainer(lambda texts: [answer] * len(texts), ["no", "yes"], batched=True)
    with pytest.raises(ModelError, match=words):
        explainer.explain("Bad.")


def entails(pair):
    return "same" if pair[0].split()[-1] == pair[1].split()[-1] else "other"


@pytest.mark.parametrize(
    ("side", "expected"),
    [("first", ["Tea is cold", "It is cold"]), ("second", ["Tea is hot", "It is hot"])],
)
def test_either_side_of_a_pair_is_edited_and_the_run_resumes(side, expected, tmp_path):
    explainer, pair = DecisionExplainer(entails, ["same", "other"]), ("Tea is hot", "It is cold")
    for _ in range(2):
        results = explainer.explain_many([pair], side=side, out=tmp_path / "run.jsonl")
    (result,) = butfor.load(tmp_path / "run.jsonl")
    (change,) = best(result).changes
    assert result == results[0] and best(result).input == expected
    assert apply_changes(pair[change.message], [change]) == expected[change.message]
    assert f"in the {side} text" in str(result)


def test_a_classifier_reads_a_pair_as_a_pair(cli, tmp_path):
    model, tokens = tiny.classifier()
    pair = {"text": "The film", "text_pair": "was bad."}
    answer = best(DecisionExplainer(model, tokenizer=tokens).explain(pair, side="second"))
    said = pipeline("text-classification", model, tokenizer=tokens)(answer.input)
    assert answer.input["text"] == "The film"
    assert answer.score == pytest.approx(said["score"], abs=1e-5)
    (tmp_path / "pairs.csv").write_text("premise,claim\nTea is hot,It is cold\n")
    run = cli(
        *("decision", "--file", tmp_path / "pairs.csv", "--column", "premise", "--pair", "claim"),
        *("--model", f"{__file__}:entails", "--labels", "same,other", "--side", "second"),
    )
    assert '"It is hot"' in run.out


@pytest.mark.parametrize(
    ("answer", "label"),
    [
        ('{"label": "Pass"}', 0),
        (
            '```json\n{"why": "it says \\"verdict\\": \\"pass\\"", "verdict": "fail", "more": "cut',
            1,
        ),
        ('{"style": "pass", "result": {"final_verdict": "fail"}}', 1),
        ('{"style": "pass", "facts": "fail"}', None),
        ('{"why": "pass is too kind"}', None),
        ('I would say "label": "pass"', None),
    ],
)
def test_the_label_in_json_is_a_fields_whole_value(answer, label):
    found = label_in_json(answer, ["pass", "fail"])
    assert (found and found.label) == label
