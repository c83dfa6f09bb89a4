"""A table's live model. `desk.py` answers each request, for `routes.py` and for the widget."""
