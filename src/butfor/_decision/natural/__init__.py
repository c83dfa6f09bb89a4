"""`prefer="natural"`: a rewriter proposes, the model decides, and needless changes are undone."""
