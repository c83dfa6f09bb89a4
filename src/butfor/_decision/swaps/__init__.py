"""Audits that write each text for each group, and compare what the model decides."""
