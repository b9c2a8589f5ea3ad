"""Agents that run outside the worker, and reach their seat from there: functions and services."""
