"""Runs where the pack's packages are. All but `reading.py` is copied into the pack."""
