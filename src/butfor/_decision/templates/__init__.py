"""Templates: the fixed wording of an input, the slots in it, and the edits that fit them."""
