"""Webhooks: each is verified, reduced to Hints, stored, and then handled."""
