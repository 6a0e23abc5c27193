"""Hostler's git work in a checkout that an agent has had, which therefore runs only in the sandbox.

It uses the standard library alone, and imports its own modules by relative names.
"""
