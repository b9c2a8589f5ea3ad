"""Whether an agent could come by each id, date and amount that a reference uses."""
