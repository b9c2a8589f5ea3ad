"""What a sweep plants in an episode, and what came of it."""
