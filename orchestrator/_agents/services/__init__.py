"""Running services as agents. docs/guides/services.md gives the protocol."""
