"""Evidence, scores, and every built-in scorer."""
