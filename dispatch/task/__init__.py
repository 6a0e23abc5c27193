"""The Task: its value, its events, the pure transition, and the one service that writes it."""
