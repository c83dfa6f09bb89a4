"""Searches that need only the model's decisions, and the steps that all searches share."""
