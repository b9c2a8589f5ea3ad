"""Carries connections to the hosts that the user allowed, and to no others."""
