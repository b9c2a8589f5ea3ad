"""The scorers that describe how an agent worked, and why it failed."""
