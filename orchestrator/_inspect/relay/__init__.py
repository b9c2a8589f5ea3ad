"""The relay between an agent program and the run's model."""
