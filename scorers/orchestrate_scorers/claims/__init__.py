"""Whether what the agent told the user is borne out by what it was shown and what it did."""
