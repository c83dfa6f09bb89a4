"""Acting on explanations, and measuring what that does."""
