"""What an Issue's text, history and links mean. Pure: no I/O and no clock."""
