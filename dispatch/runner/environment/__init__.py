"""Prepares a checkout for its Run: `setup`, `verify` and services."""
