"""The simulated world that an agent runs in: clock, model, tools and network."""
