"""Python that is copied into an imported pack, and so uses only what any pack can."""
