"""The audit of a population: its groups, their gaps, subgroups, and direct dependence."""
