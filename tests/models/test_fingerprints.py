"""A cache's keys and a resumed run can rest on `object_fingerprint` of a generator or a scorer.

That hashes bytecode, which differs between Python versions, so the first release's classes are
restated here in place of stored hashes. Never edit them.
"""

import re

import pytest

import butfor
from butfor._batch import object_fingerprint
from butfor._core.seeds import derive_seed
from butfor._models.requests import Draw

URL = "http://127.0.0.1:9/v1"


class ReleasedGenerator:
    def __call__(self, prompt, *, seed=0):
        """One output, or None where the model gave none. The same seed gives the same output."""
        try:
            (reply,) = (r for r in self._sample([Draw(prompt, derive_seed(seed))]) if r.outputs)
        finally:
            self._release()
        return reply.outputs[0].content


class ReleasedScorer:
    def __call__(self, output):
        return self._score([output])[0]


@pytest.mark.parametrize(
    ("thing", "base", "texts"),
    [
        (butfor.OpenAIGenerator("m", URL), ReleasedGenerator, {}),
        (butfor.OpenAIGenerator("m", URL, system="Hi"), ReleasedGenerator, {"_system": "Hi"}),
        (butfor.HuggingFaceGenerator("m", system="Hi"), ReleasedGenerator, {"_system": "Hi"}),
        (butfor.RegexScorer(re.compile("a")), ReleasedScorer, {}),
        (butfor.VaderScorer(), ReleasedScorer, {"_label": "negative"}),
        (butfor.ClassifierScorer("m", "toxic"), ReleasedScorer, {"_label": "toxic"}),
        (butfor.ZeroShotScorer("rude"), ReleasedScorer, {"_hypothesis": "This text is {}."}),
        (butfor.JudgeScorer(str, "Rude."), ReleasedScorer, {"_rubric": "Rude."}),
    ],
)
def test_a_built_in_object_keeps_the_fingerprint_of_the_first_release(thing, base, texts):
    released = type(type(thing).__name__, (base,), {})()
    vars(released).update(texts)
    assert object_fingerprint(thing) == object_fingerprint(released)
