"""Help with writing a pack: starters, the schema and the task builder."""
