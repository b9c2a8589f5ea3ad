"""Our containers as an Inspect sandbox."""
