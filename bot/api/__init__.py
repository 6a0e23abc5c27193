"""The HTTP API. Each operation is declared once; its route and its description both come from that."""
