"""Decisions by a local causal language model."""
