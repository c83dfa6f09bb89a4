"""From a text to a decision, for each kind of model."""
