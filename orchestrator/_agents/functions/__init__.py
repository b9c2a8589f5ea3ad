"""Plain functions as agents. Each episode has a socket between its worker and its function."""
