"""The processes that play the plan, on this machine or on a Ray cluster."""
