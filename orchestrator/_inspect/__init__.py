"""All that imports Inspect; every Inspect process loads this file, so it imports nothing."""
