"""The simulated world that an agent runs in: model, tools and network."""
