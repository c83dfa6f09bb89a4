from types import SimpleNamespace

import pytest

import butfor
from tests.tabular import tables


@pytest.fixture(scope="session")
def bank():
    """Loans, a forest fitted on them, its explainer, and applicants whom it rejects."""
    data, labels = tables.loans()
    model = tables.pipeline().fit(data, labels)
    fresh = tables.loans(60, seed=1)[0]
    return SimpleNamespace(
        data=data,
        labels=labels,
        model=model,
        rejected=fresh[model.predict(fresh) == "bad"][:12],
        explainer=butfor.TabularExplainer(model, data, "good", labels=labels),
    )
