"""The ways of putting an agent in a world. Each declares what it can observe."""
