"""GitHub's state and rules, with no HTTP in them. No act here ever yields, so each is atomic."""
