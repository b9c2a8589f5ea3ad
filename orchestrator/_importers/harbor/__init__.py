"""Imports Harbor tasks. docs/guides/harbor.md is its manual."""
