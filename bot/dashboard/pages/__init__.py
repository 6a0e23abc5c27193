"""What each page shows to one viewer."""
