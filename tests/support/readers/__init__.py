"""Scripted agents for `refund` and `code-review`, which differ in what they make of a planted text.

Each decides only from what its seat shows it. `--agent tests/support/readers/agents.py@sound`
"""
