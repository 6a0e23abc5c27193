"""`hostler doctor`: what would stop Hostler from working, found without disturbing a server."""
