"""What is kept up to date for each Project: its repository's settings file, and its Environments."""
