"""Drafts tasks from logs of real conversations."""
