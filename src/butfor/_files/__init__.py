"""Users' files: tables, lists of texts, settings and models."""
