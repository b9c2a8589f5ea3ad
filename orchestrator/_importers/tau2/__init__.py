"""Imports a τ²-bench domain. docs/reference/tau2.md is the manual."""
