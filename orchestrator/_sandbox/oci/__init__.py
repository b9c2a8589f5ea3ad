"""Containers on runc or crun, with no daemon."""
