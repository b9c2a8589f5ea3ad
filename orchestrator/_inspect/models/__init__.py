"""Opening and calling models, for the agent, the user and the judge."""
