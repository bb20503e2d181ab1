"""Guards that sit around one call to a tool or a model."""
