"""Results, errors, text spans, seeds and the results file: what every explainer shares."""
