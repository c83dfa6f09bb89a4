"""What is worked out once from the reference rows and the model."""
