"""The tests and intervals behind the guarantee."""
