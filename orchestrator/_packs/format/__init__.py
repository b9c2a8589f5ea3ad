"""The keys of a pack's files."""
