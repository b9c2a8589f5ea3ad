"""Containers on a Docker engine: starting, hardening, watching and removing them."""
