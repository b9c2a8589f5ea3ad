"""Running hidden tests and reward scripts once the agent has finished."""
