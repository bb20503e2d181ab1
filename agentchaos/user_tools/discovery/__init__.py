"""Finding what is behind each tool that an agent offers, with no knowledge of its framework."""
