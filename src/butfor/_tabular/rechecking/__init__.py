"""Putting saved results to a model again: their advice, their proofs, and renewal."""
