"""Everything that Hostler keeps, in SQLite."""
