"""The ways in: webhooks, slash commands, the API, the CLI and the Dashboard."""
