"""Branch and bound: the cheapest answer under a tree ensemble."""
