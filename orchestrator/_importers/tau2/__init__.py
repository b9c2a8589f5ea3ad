"""Imports a τ²-bench domain. docs/guides/tau2.md is the manual."""
