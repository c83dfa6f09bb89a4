"""Searches led by a causal model's gradients: DRIV-EX, its baselines, and that of `auto`."""
