"""Language models as the explainers use them: generators, scorers and the sample cache."""
