"""Runs on other Machines, carried by Temporal. Only ids pass through it; the rest goes by the API."""
