"""DiCE and NICE, each as a function from one query (a one-row frame) to a frame of answers."""

import contextlib
import io
import signal
import warnings

import numpy as np
import pandas as pd

COUNT = 5


class OutOfTime(BaseException):
    """Not an Exception, so that no handler inside a peer can swallow it."""


@contextlib.contextmanager
def capped(seconds):
    """Stop the block after this much CPU time, and keep the peer's printing to itself."""

    def stop(*_):
        raise OutOfTime

    signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            contextlib.redirect_stdout(io.StringIO()),
            contextlib.redirect_stderr(io.StringIO()),
            # DiCE was written for the pandas in which text is held as objects.
            pd.option_context("future.infer_string", False),
        ):
            yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def dice(task, method):
    import dice_ml
    from raiutils.exceptions import UserConfigValidationException

    table = task.train.assign(outcome=task.labels)
    with capped(0):
        data = dice_ml.Data(
            dataframe=table, continuous_features=task.numbers, outcome_name="outcome"
        )
        explainer = dice_ml.Dice(data, dice_ml.Model(task.model, backend="sklearn"), method=method)
    # DiCE's post-processing takes minutes a query on continuous data. Off, it is at its fastest.
    options = {} if method == "genetic" else {"posthoc_sparsity_param": None}
    options |= {"random_seed": 0} if method == "random" else {}

    def explain(query):
        np.random.seed(0)
        try:
            found = explainer.generate_counterfactuals(query, COUNT, desired_class=1, **options)
        except UserConfigValidationException:  # How DiCE says that it found nothing.
            return query[:0]
        answers = found.cf_examples_list[0].final_cfs_df
        return query[:0] if answers is None else answers[query.columns]

    return explain


def nice(task):
    from nice import NICE

    levels = {
        name: pd.Index(sorted({*task.train[name], *task.test[name]})) for name in task.categories
    }

    def encoded(rows):
        codes = {name: known.get_indexer(rows[name]) for name, known in levels.items()}
        return rows.assign(**codes).to_numpy(dtype=float, copy=True)

    def decoded(array):
        rows = pd.DataFrame(array, columns=task.train.columns)
        return rows.assign(**{n: known[rows[n].astype(int)] for n, known in levels.items()})

    explainer = NICE(
        lambda array: task.model.predict_proba(decoded(array)),
        encoded(task.train),
        [task.train.columns.get_loc(name) for name in task.categories],
        y_train=task.labels.to_numpy(),
        optimization="proximity",
    )
    return lambda query: decoded(explainer.explain(encoded(query)))


PEERS = {
    "DiCE random": lambda task: dice(task, "random"),
    "DiCE genetic": lambda task: dice(task, "genetic"),
    "DiCE kdtree": lambda task: dice(task, "kdtree"),
    "NICE": nice,
}
