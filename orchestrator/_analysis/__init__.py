"""What is worked out from a run: summaries, statistics, comparisons and gates."""
