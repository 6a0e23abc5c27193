"""Live sessions: Intake, Charting and Ticketing."""
