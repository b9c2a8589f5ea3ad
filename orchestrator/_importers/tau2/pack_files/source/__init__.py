"""The files of a pack whose world is τ²'s own code."""
