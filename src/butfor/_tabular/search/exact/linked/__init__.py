"""Following derived columns and checks, by splitting the numbers that they read into boxes."""
