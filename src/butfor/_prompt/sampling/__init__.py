"""Scored samples of prompts, within a budget and through the cache."""
