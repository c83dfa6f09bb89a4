"""Highway scenes: their text, their files, their safety checks and synthetic ones."""
