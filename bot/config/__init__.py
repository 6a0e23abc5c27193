"""The config file: reading it, saying what is wrong with it, and editing it."""
