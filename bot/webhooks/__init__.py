"""GitHub's deliveries: checked, boiled down to Hints, stored, and then handled."""
