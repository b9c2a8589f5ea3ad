"""What the agent's processes really did, as the world reports it."""
