"""Slash commands and the buttons of a Check."""
