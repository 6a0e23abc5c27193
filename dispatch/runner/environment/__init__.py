"""Environments: what `setup` leaves on the base's code, prepared once and copied for each checkout."""
