"""The way from a socket to a handler: routes, tokens, faults and limits."""
