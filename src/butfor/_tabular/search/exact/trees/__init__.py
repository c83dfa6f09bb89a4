"""The exact search of a tree ensemble: a walk that keeps the leaves in reach, then boxes."""
