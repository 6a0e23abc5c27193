"""What the CLI, the API and the Dashboard show. A view changes nothing."""
