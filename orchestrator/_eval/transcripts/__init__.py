"""τ²-bench's result files, as scripts."""
