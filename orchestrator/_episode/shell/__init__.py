"""The shell tools, and the workspace that they act on."""
