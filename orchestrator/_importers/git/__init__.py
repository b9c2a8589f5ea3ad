"""Repair tasks from a git history. docs/guides/git-history.md is the manual."""
