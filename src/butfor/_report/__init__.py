"""Showing results: summaries, terminal text, tables and HTML."""
