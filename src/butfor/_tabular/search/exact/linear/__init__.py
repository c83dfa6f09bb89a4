"""The exact search of a linear model or a scorecard, as an integer program."""
