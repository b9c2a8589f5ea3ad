"""Whether the user agreed to each irreversible call, as that call was made."""
