"""Users' files: tables, lists of texts, settings and their own code."""
