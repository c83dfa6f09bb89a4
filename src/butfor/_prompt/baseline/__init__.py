"""The differences between two versions of a prompt, as parts that a search can undo."""
