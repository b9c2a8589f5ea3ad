"""Repair tasks from a git history. docs/reference/importing.md is the manual."""
