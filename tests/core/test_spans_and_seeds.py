import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from butfor._core.seeds import derive_seed
from butfor._core.spans import apply_changes, diff_words

texts = st.text("ab 1.,-'\n猫", max_size=20)


@given(texts, texts)
def test_a_diff_applied_gives_the_new_text(before, after):
    assert apply_changes(before, diff_words(before, after)) == after


def test_a_diff_covers_whole_words_and_numbers():
    changes = diff_words("An unhappy vy=-1.25.", "An happy vy=-1.75.")
    assert [(c.before, c.after) for c in changes] == [("unhappy", "happy"), ("-1.25", "-1.75")]


def test_a_seed_follows_content_not_its_container():
    assert derive_seed(0, {"a": np.int64(1), "b": 2}) == derive_seed(0, {"b": 2, "a": 1})
    assert len({derive_seed(0, "a"), derive_seed(1, "a"), derive_seed(0, "b")}) == 3
