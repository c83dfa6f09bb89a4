"""Common actions: propose moves, choose sets of them on some rows, and verify them on others."""
