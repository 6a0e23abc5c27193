"""Chooses among the Issues on the Frontier, runs agents on them and lands their work."""
