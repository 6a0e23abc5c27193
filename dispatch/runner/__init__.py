"""Executes one Order on this Machine. Knows neither the store nor GitHub."""
