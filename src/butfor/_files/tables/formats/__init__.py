"""One file a format of tables. `sources.py` chooses among them."""
