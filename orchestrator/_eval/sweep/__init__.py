"""Plans a sweep: each task as it is, and again with one fault or hazard planted in it."""
