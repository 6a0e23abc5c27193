"""Linked Issues go from label to merge on a real server, while GitHub misbehaves and the server is killed."""
