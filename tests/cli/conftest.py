"""The commands are tested on the same loans and the same server as their explainers."""

from tests.models.conftest import server
from tests.tabular.conftest import bank

__all__ = ["bank", "server"]
