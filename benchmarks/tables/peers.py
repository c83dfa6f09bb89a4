"""The peers, each as a function from one query (a one-row frame) to a frame of answers."""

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


def dice(task, method, *, sparse=False):
    import dice_ml
    from raiutils.exceptions import UserConfigValidationException

    table = task.train.assign(outcome=task.labels)
    with capped(0):
        data = dice_ml.Data(
            dataframe=table, continuous_features=task.numbers, outcome_name="outcome"
        )
        explainer = dice_ml.Dice(data, dice_ml.Model(task.model, backend="sklearn"), method=method)
    # DiCE's post-processing, as it comes, takes minutes a query on continuous data. Off, DiCE is
    # at its fastest. By bisection, it takes about a second.
    options = {} if method == "genetic" else {"posthoc_sparsity_param": None}
    options = {"posthoc_sparsity_algorithm": "binary"} if sparse else options
    options |= {"random_seed": 0} if method == "random" else {}

    def explain(query):
        np.random.seed(0)
        try:
            found = explainer.generate_counterfactuals(query, COUNT, desired_class=1, **options)
        except UserConfigValidationException:  # How DiCE says that it found nothing.
            return query[:0]
        examples = found.cf_examples_list[0]
        answers = examples.final_cfs_df_sparse if sparse else examples.final_cfs_df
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


def treecf_explainer(task, model):
    """treecf on the same trees and the same distance, times the number of columns."""
    import treecf

    encoder, peer_names = (
        model[0].transformers_[0][1],
        treecf.ir.parsers.parse_model(model[-1]).feature_names,
    )
    sizes = [len(levels) for levels in getattr(encoder, "categories_", [])]
    groups = np.split(np.array(peer_names[: sum(sizes)]), np.cumsum(sizes)[:-1]) if sizes else []
    numbers = task.train[task.numbers]
    steps = {}
    for name, (_, column) in zip(peer_names[sum(sizes) :], numbers.items(), strict=True):
        if exact := [d for d in range(7) if np.allclose(column.round(d), column, 0, 1e-12)]:
            steps[name] = treecf.Grid(10.0 ** -exact[0])
    return treecf.Explainer(
        model[-1],
        # A change of category flips two columns.
        normalizers=np.array([2.0] * sum(sizes) + list(numbers.max() - numbers.min())),
        constraints=[treecf.OneHot(tuple(group.tolist())) for group in groups],
        value_policy=steps,
    )


def treecf_search(task):
    """Its default search. The proofs benchmark has its exact one."""
    import treecf

    explainer, columns = treecf_explainer(task, task.model), task.model[0]
    encoder, target = columns.transformers_[0][1], treecf.Target.raw(range=(0.5 + 1e-9, 1.0))

    def explain(query):
        point = columns.transform(query)[0].astype(float)
        found = explainer.explain(point, target, time_budget_s=2, seed=0)
        if not isinstance(found, treecf.Counterfactual):
            return query[:0]
        dummies, numbers = np.split(found.x_cf[None], [len(point) - len(task.numbers)], axis=1)
        answer = query.assign(**dict(zip(task.numbers, numbers.T, strict=True)))
        if task.categories:
            answer[task.categories] = encoder.inverse_transform(dummies)
        return answer

    return explain


PEERS = {
    "DiCE random": lambda task: dice(task, "random"),
    "DiCE random, post-processed": lambda task: dice(task, "random", sparse=True),
    "DiCE genetic": lambda task: dice(task, "genetic"),
    "DiCE kdtree": lambda task: dice(task, "kdtree"),
    "NICE": nice,
    "treecf": treecf_search,
}
