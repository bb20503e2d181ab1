"""Finding failures that no scenario describes: sweep, search, shrink and replay."""
