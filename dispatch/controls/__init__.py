"""Every control, written once for slash commands, the API, the Dashboard and the Check."""
