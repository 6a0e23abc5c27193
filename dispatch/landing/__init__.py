"""A pull request's way from opened to merged or blocked."""
