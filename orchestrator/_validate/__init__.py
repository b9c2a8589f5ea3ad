"""`orchestrate validate`: proves that a pack's scores can be trusted."""
