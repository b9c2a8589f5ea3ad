"""Simulated users: a scripted one and a model one, behind one interface."""
