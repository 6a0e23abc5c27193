"""What each page shows to one Sight."""
