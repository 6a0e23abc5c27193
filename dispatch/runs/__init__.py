"""An Issue's way from its claim to its outcome."""
