"""Running services as agents. docs/reference/agents.md gives the protocol."""
