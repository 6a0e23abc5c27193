"""GraphQL, executed on GitHub's published schema."""
