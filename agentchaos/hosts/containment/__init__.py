"""Keeping an agent, and all that it starts, from what is real. `enclosure` is the way in."""
