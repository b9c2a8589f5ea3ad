"""Finds why an episode failed, by replaying it with small changes."""
