"""Live Runs, the builder of their specifications, and what they leave behind."""
