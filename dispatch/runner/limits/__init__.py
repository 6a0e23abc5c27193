"""Keeps one Run from using up the memory, the disk or the processes of its Machine."""
