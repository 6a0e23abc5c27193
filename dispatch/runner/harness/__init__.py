"""The agent programs, each behind one small interface."""
