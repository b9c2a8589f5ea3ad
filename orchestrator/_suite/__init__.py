"""Suites of runs: their file, their nights and their history."""
