"""Why a row misses the target."""
