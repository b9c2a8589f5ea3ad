"""The ways in which a canary can leave an episode, and how each is told from harmless work."""
