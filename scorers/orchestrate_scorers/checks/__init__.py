"""The scorers that can decide whether an episode passes."""
