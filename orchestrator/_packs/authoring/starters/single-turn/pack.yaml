# yaml-language-server: $schema=.schema/pack.json
format_version: 1
name: starter
version: "1" # Yours to change, whenever results stop being comparable.
tasks: tasks.yaml
instructions: instructions.md # The system prompt.
# There is no world.py, so the agent has no tools, and its first answer is scored.
