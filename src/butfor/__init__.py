"""Counterfactual explanations: the smallest change to an input that changes a model's outcome."""

import lazy_loader

__version__ = "0.1.0"

# The names stand in `__init__.pyi`. They load on use, which keeps `butfor --help` quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
