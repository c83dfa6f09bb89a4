"""An audit of swaps in words, as a table and as a page."""
