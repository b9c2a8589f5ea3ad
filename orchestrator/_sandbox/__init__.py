"""Containers: the engine's client, images, the channel, and cleanup."""
