"""The two searches for the parts that cause a trait: PCE-1 and the sequential search."""
