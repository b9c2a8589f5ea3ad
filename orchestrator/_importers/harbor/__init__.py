"""Imports Harbor tasks. docs/reference/harbor.md is its manual."""
