"""Text classifiers, which give a probability for each of their own labels."""
