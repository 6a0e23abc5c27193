"""Executes one RunSpec on this Machine. Knows neither the store nor GitHub."""
