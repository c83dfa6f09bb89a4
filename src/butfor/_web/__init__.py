"""The local web server. It needs the `web` extra, so nothing imports it before it is used."""
