"""Confines the processes of a Run: which files they see, and how they are started and ended."""
