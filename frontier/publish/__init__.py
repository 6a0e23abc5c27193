"""The only writer of labels and status comments. Every write can be repeated."""
