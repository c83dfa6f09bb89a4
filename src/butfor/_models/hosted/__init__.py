"""Models behind a server: the client, and one file for each wire format."""
