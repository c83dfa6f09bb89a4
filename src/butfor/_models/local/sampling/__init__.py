"""Drawing samples from a local model."""
