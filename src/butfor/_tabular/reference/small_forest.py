"""A coarse forest of our own, fitted on the reference rows."""

from butfor._tabular.arrays import Bools
from butfor._tabular.models.families import adapter_for
from butfor._tabular.models.trees import Forest, compile_estimator
from butfor._tabular.reference.encoding import encoding_for
from butfor._tabular.reference.sample import Reference

LEAST_ROWS = 10
"""With fewer reference rows than this on either side of the target, no small model is fitted."""


def small_forest(reference: Reference, wanted: int, outcomes: Bools) -> Forest:
    """Its leaves hold several rows, so it distrusts a pocket that rests on a single one."""
    from sklearn.ensemble import RandomForestClassifier

    points = reference.points[: len(outcomes)]
    encode = encoding_for(reference, wanted, few=True).z_scores
    fitted = RandomForestClassifier(16, min_samples_leaf=max(2, len(points) // 200), random_state=0)
    ensemble = adapter_for(fitted.fit(encode(points), outcomes)).trees()
    assert ensemble is not None
    return compile_estimator(ensemble, encode, reference.schema, points[0])
