"""Copied into each task, to run in its tests' container: the standard library of Python 3.9 only."""
