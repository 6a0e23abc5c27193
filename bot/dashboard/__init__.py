"""The Dashboard: pages rendered on the server, and kept live over server-sent events."""
