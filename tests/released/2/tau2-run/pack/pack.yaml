format_version: 1
name: "tau2-bills"
version: "1"
description: "A domain in τ²-bench's format, scored by its rules."
world: "world.py"
instructions: "instructions.md"
policies: {"1": "policy.md"}
tasks: "tasks.json"
defaults: {"initial_state_ref": "state.json", "now": "2026-01-01T09:00:00", "limits": {"steps": 200, "turns": 100, "tokens": 50000000, "seconds": 7200}}
scorers: ["database_scorer.py", "scorers.py"]
splits: {}
