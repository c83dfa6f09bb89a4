"""Users' models: one adapter for each family, and the fast path for trees."""
