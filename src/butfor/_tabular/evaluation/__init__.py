"""Judging answers after the search: metrics, fidelity and rechecking."""
