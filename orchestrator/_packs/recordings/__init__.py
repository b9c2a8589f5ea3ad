"""Recorded HTTP traffic: reading it, and stripping its secrets."""
