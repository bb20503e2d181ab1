"""Serving an agent's HTTP clients from the world, and refusing every other connection."""
