"""Training a planner on its own crashes, and auditing it again."""
