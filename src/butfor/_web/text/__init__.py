"""A live language model: prompts and decisions, edited and explained one at a time."""
