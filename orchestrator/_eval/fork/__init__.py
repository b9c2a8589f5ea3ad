"""Plans a run that goes back to a step of a stored episode."""
