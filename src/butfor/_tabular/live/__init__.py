"""An explainer at work on one row at a time: its score as values move, and limits to relax."""
