"""Scorers: how much of a trait an output shows."""
