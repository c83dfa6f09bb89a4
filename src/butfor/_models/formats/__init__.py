"""A request in the format that a model takes, whichever format it was logged in."""
