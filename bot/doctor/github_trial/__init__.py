"""`hostler doctor --trial`: tries each kind of write to GitHub in a scratch repository."""
