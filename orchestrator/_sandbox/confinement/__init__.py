"""How every container is locked down and found to be so, whichever back end starts it."""
