package: {name: helper, version: "1.0", check: helper --version, dependencies: false}
setup: mkdir -p "$HOME/.helper"
command: helper "$(cat "$GOAL_FILE")"
resume: helper --continue "$(cat "$GOAL_FILE")"
mcp: true
extra_memory_mb: 128
extra_processes: 16
