"""A prompt as text: its segments, its parts, and the variants with some parts masked."""
