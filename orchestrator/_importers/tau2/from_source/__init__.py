"""Imports a domain with τ²'s own code as its world."""
