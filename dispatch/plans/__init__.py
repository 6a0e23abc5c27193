"""Plans: their progress, and the branch of those that land together."""
