"""What the CLI, the API and the Dashboard show. Each view is a function of the Parts."""
