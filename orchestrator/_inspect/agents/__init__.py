"""The agents that play under Inspect: a model, a solver or a program."""
