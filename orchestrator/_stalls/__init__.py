"""Time in which work could not run: the process was stopped, or other work held the event loop."""
