"""Copied into each imported pack."""
