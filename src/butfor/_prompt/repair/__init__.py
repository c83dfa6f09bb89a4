"""From a masked prompt to one that can be shipped: delete the clause, or reword it."""
