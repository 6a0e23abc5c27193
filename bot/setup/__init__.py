"""The first `serve`: from no config to a running Hostler, in a browser."""
