"""An episode that begins with part of a stored one, and is then handed to an agent."""
