# yaml-language-server: $schema=.schema/pack.json
format_version: 1
name: starter
version: "1" # Yours to change, whenever results stop being comparable.
tasks: tasks.yaml
world: world.py # The tools. This file alone enters the container, so keep answers out of it.
instructions: instructions.md # The system prompt.
