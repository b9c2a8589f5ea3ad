"""Makes a pack of an AgentDojo suite, whose world and checks are AgentDojo's own code."""
