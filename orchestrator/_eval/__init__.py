"""From settings to a finished run: planning, dispatching, resuming and rescoring."""
