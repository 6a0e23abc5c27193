"""Knows which Issues are approved and free to start, and keeps their labels right."""
